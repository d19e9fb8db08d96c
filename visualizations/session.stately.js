// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "session",
  "initial": "CREATE",
  "on": {
    "HOST_PLAN": [
      {
        "actions": [
          "spawnPlan"
        ]
      }
    ],
    "DROP_PLAN": [
      {
        "actions": [
          "stopPlan"
        ]
      }
    ],
    "JOURNAL_FAILED": [
      {
        "target": "#session.ERRORED",
        "actions": [
          "noteError"
        ]
      }
    ],
    "STOP": [
      {
        "target": "#session.ACTIVE.stopping"
      }
    ]
  },
  "states": {
    "CREATE": {
      "always": [
        {
          "guard": "recordIs SUSPENDED",
          "target": "SUSPENDED"
        },
        {
          "guard": "recordIs TERMINATED",
          "target": "TERMINATED"
        },
        {
          "target": "ACTIVE"
        }
      ]
    },
    "ACTIVE": {
      "initial": "open",
      "states": {
        "open": {
          "on": {
            "SUSPEND": [
              {
                "target": "suspending"
              }
            ],
            "RESUME": [
              {
                "target": "resuming"
              }
            ]
          }
        },
        "resuming": {
          "tags": [
            "busy"
          ],
          "invoke": [
            {
              "src": "recordResume",
              "onDone": [
                {
                  "target": "open"
                }
              ],
              "onError": [
                {
                  "target": "#session.ERRORED",
                  "actions": [
                    "noteError"
                  ]
                }
              ]
            }
          ]
        },
        "suspending": {
          "tags": [
            "busy"
          ],
          "invoke": [
            {
              "src": "suspendPlans",
              "onDone": [
                {
                  "target": "#session.SUSPENDED"
                }
              ],
              "onError": [
                {
                  "target": "#session.ERRORED",
                  "actions": [
                    "noteError"
                  ]
                }
              ]
            }
          ]
        },
        "stopping": {
          "tags": [
            "busy"
          ],
          "invoke": [
            {
              "src": "cancelPlans",
              "onDone": [
                {
                  "target": "#session.TERMINATED"
                }
              ],
              "onError": [
                {
                  "target": "#session.ERRORED",
                  "actions": [
                    "noteError"
                  ]
                }
              ]
            }
          ]
        }
      }
    },
    "SUSPENDED": {
      "on": {
        "RESUME": [
          {
            "target": "#session.ACTIVE.resuming"
          }
        ],
        "SUSPEND": [
          {
            "target": "#session.ACTIVE.suspending"
          }
        ]
      }
    },
    "ERRORED": {
      "entry": [
        "haltChildren"
      ],
      "exit": [
        "clearError"
      ],
      "on": {
        "RESUME": [
          {
            "target": "#session.ACTIVE.resuming"
          }
        ]
      }
    },
    "TERMINATED": {
      "type": "final"
    }
  }
});
