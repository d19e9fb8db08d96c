// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "mergeQueue",
  "initial": "empty",
  "on": {
    "ENQUEUE": [
      {
        "actions": [
          "enqueue"
        ]
      }
    ],
    "MERGE_NEEDED": [
      {
        "actions": [
          "noteUrgency"
        ]
      }
    ]
  },
  "states": {
    "empty": {
      "always": [
        {
          "guard": "hasEntries and validates",
          "target": "filling"
        },
        {
          "guard": "hasEntries",
          "target": "gathering"
        }
      ]
    },
    "gathering": {
      "on": {
        "ENQUEUE": [
          {
            "target": "gathering",
            "actions": [
              "enqueue"
            ],
            "reenter": true
          }
        ]
      },
      "after": {
        "lull": [
          {
            "target": "due"
          }
        ]
      },
      "always": [
        {
          "guard": "hasGathered",
          "target": "due"
        }
      ]
    },
    "filling": {
      "on": {
        "ENQUEUE": [
          {
            "target": "filling",
            "actions": [
              "enqueue"
            ],
            "reenter": true
          }
        ]
      },
      "after": {
        "patience": [
          {
            "target": "due"
          }
        ]
      },
      "always": [
        {
          "guard": "isBatchDue",
          "target": "due"
        }
      ]
    },
    "due": {
      "always": [
        {
          "guard": "needsScreening",
          "target": "screening",
          "actions": [
            "takeUnscreened"
          ]
        },
        {
          "guard": "hasDoubted",
          "target": "vetting",
          "actions": [
            "takeDoubted"
          ]
        },
        {
          "target": "trying",
          "actions": [
            "takeBatch"
          ]
        }
      ]
    },
    "vetting": {
      "invoke": [
        {
          "src": "tryAlone",
          "onDone": [
            {
              "target": "empty",
              "actions": [
                "settleDoubt"
              ]
            }
          ],
          "onError": [
            {
              "target": "broken",
              "actions": [
                "reportError"
              ]
            }
          ]
        }
      ]
    },
    "screening": {
      "invoke": [
        {
          "src": "screen",
          "onDone": [
            {
              "target": "screened",
              "actions": [
                "admit",
                "judge"
              ]
            }
          ],
          "onError": [
            {
              "target": "broken",
              "actions": [
                "reportError"
              ]
            }
          ]
        }
      ]
    },
    "screened": {
      "always": [
        {
          "guard": "hasDoubted",
          "target": "vetting",
          "actions": [
            "takeDoubted"
          ]
        },
        {
          "guard": "hasWaiting",
          "target": "trying",
          "actions": [
            "takeBatch"
          ]
        },
        {
          "target": "empty"
        }
      ]
    },
    "trying": {
      "invoke": [
        {
          "src": "tryBatch",
          "onDone": [
            {
              "guard": "failed",
              "target": "narrowing",
              "actions": [
                "suspect",
                "judge"
              ]
            },
            {
              "target": "narrowing",
              "actions": [
                "accept",
                "judge"
              ]
            }
          ],
          "onError": [
            {
              "target": "broken",
              "actions": [
                "reportError"
              ]
            }
          ]
        }
      ]
    },
    "narrowing": {
      "always": [
        {
          "guard": "isHuntOver",
          "target": "empty"
        },
        {
          "guard": "failedOnItsOwnBase",
          "target": "empty",
          "actions": [
            "reject"
          ]
        },
        {
          "guard": "passedAlone",
          "target": "empty",
          "actions": [
            "returnForRedo"
          ]
        },
        {
          "guard": "hasOneSuspect",
          "target": "isolating"
        },
        {
          "guard": "hasLead",
          "target": "isolating"
        },
        {
          "guard": "isWorthTracing",
          "target": "tracing"
        },
        {
          "guard": "isWorthGuessing",
          "target": "isolating",
          "actions": [
            "guess"
          ]
        },
        {
          "target": "trying",
          "actions": [
            "takeHalf"
          ]
        }
      ]
    },
    "tracing": {
      "invoke": [
        {
          "src": "traceImports",
          "onDone": [
            {
              "target": "narrowing",
              "actions": [
                "takeLead"
              ]
            }
          ],
          "onError": [
            {
              "target": "broken",
              "actions": [
                "reportError"
              ]
            }
          ]
        }
      ]
    },
    "isolating": {
      "invoke": [
        {
          "src": "tryAlone",
          "onDone": [
            {
              "guard": "failed",
              "target": "empty",
              "actions": [
                "reject"
              ]
            },
            {
              "guard": "hasOneSuspect",
              "target": "empty",
              "actions": [
                "returnForRedo"
              ]
            },
            {
              "target": "narrowing",
              "actions": [
                "dropLead"
              ]
            }
          ],
          "onError": [
            {
              "target": "broken",
              "actions": [
                "reportError"
              ]
            }
          ]
        }
      ]
    },
    "broken": {
      "type": "final"
    }
  }
});
