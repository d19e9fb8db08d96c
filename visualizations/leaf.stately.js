// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "leaf",
  "initial": "CREATE",
  "states": {
    "CREATE": {
      "on": {
        "ADMIT": [
          {
            "target": "ACTIVE"
          }
        ]
      }
    },
    "ACTIVE": {
      "initial": "deciding",
      "states": {
        "deciding": {
          "always": [
            {
              "guard": "holdsChange",
              "target": "#leaf.SUSPENDED"
            },
            {
              "guard": "hasChange",
              "target": "merging"
            },
            {
              "guard": "isUnchanged",
              "target": "#leaf.TERMINATED"
            },
            {
              "guard": "isHalted",
              "target": "#leaf.ERRORED"
            },
            {
              "guard": "hasMadeChange",
              "target": "clearing"
            },
            {
              "guard": "hasWorkerLeft",
              "target": "clearing"
            },
            {
              "target": "failed"
            }
          ]
        },
        "clearing": {
          "invoke": [
            {
              "src": "clear",
              "onDone": [
                {
                  "guard": "isStarting",
                  "target": "attempting",
                  "actions": [
                    "record"
                  ]
                },
                {
                  "guard": "mustAsk",
                  "target": "#leaf.SUSPENDED",
                  "actions": [
                    "record"
                  ]
                },
                {
                  "target": "deciding",
                  "actions": [
                    "record",
                    "noteChange"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "deciding",
                  "actions": [
                    "record",
                    "noteChange"
                  ]
                }
              ]
            }
          ],
          "on": {
            "STOP": [
              {
                "target": "stopped",
                "actions": [
                  "noteStop",
                  "record"
                ]
              }
            ]
          }
        },
        "attempting": {
          "initial": "running",
          "invoke": [
            {
              "id": "attempt",
              "src": "attempt"
            }
          ],
          "states": {
            "running": {
              "on": {
                "STOP": [
                  {
                    "target": "stopping",
                    "actions": [
                      "noteStop",
                      "stopAttempt"
                    ]
                  }
                ],
                "ATTEMPT_ENDED": [
                  {
                    "guard": "isStale"
                  },
                  {
                    "guard": "mustRest",
                    "target": "#leaf.SUSPENDED",
                    "actions": [
                      "record"
                    ]
                  },
                  {
                    "target": "#leaf.ACTIVE.deciding",
                    "actions": [
                      "record",
                      "noteChange"
                    ]
                  }
                ]
              }
            },
            "stopping": {
              "on": {
                "STOP": [
                  {
                    "actions": [
                      "noteStop",
                      "stopAttempt"
                    ]
                  }
                ],
                "ATTEMPT_ENDED": [
                  {
                    "guard": "isStale"
                  },
                  {
                    "target": "#leaf.ACTIVE.stopped",
                    "actions": [
                      "record"
                    ]
                  }
                ]
              }
            }
          }
        },
        "merging": {
          "entry": [
            "submit"
          ],
          "on": {
            "VERDICT": [
              {
                "target": "judged",
                "actions": [
                  "record"
                ]
              }
            ],
            "STOP": [
              {
                "target": "stopped",
                "actions": [
                  "noteStop"
                ]
              }
            ]
          }
        },
        "judged": {
          "always": [
            {
              "guard": "isMerged",
              "target": "#leaf.TERMINATED"
            },
            {
              "guard": "hasChange",
              "target": "#leaf.SUSPENDED"
            },
            {
              "guard": "hasWorkerLeft",
              "target": "#leaf.SUSPENDED"
            },
            {
              "target": "failed"
            }
          ]
        },
        "failed": {
          "always": [
            {
              "guard": "isRepair",
              "target": "#leaf.TERMINATED",
              "actions": [
                "record"
              ]
            },
            {
              "target": "#leaf.ERRORED",
              "actions": [
                "record"
              ]
            }
          ]
        },
        "stopped": {
          "always": [
            {
              "guard": "isCancelling",
              "target": "#leaf.TERMINATED",
              "actions": [
                "record"
              ]
            },
            {
              "target": "#leaf.SUSPENDED",
              "actions": [
                "record"
              ]
            }
          ]
        }
      }
    },
    "SUSPENDED": {
      "entry": [
        "rest"
      ]
    },
    "ERRORED": {
      "entry": [
        "rest"
      ]
    },
    "TERMINATED": {
      "type": "final",
      "entry": [
        "rest"
      ]
    }
  }
});
