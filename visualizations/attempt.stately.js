// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "attempt",
  "initial": "running",
  "states": {
    "running": {
      "initial": "preparing",
      "on": {
        "STOP": [
          {
            "target": "stopping",
            "actions": [
              "conclude"
            ]
          }
        ]
      },
      "onDone": [
        {
          "target": "stopping"
        }
      ],
      "states": {
        "preparing": {
          "invoke": [
            {
              "src": "takeWorkspace",
              "onDone": [
                {
                  "guard": "mustProbe",
                  "target": "probing"
                },
                {
                  "guard": "isModel",
                  "target": "briefing"
                },
                {
                  "target": "working"
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "probing": {
          "invoke": [
            {
              "src": "probeGoal",
              "onDone": [
                {
                  "guard": "isMet",
                  "target": "#attempt.stopping",
                  "actions": [
                    "conclude"
                  ]
                },
                {
                  "guard": "isModel",
                  "target": "briefing",
                  "actions": [
                    "spendTime"
                  ]
                },
                {
                  "target": "working",
                  "actions": [
                    "spendTime"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ],
          "after": {
            "timeLeft": [
              {
                "target": "timedOut"
              }
            ]
          }
        },
        "working": {
          "invoke": [
            {
              "src": "runWorker",
              "onDone": [
                {
                  "guard": "hasResult",
                  "target": "#attempt.stopping",
                  "actions": [
                    "conclude"
                  ]
                },
                {
                  "target": "capturing",
                  "actions": [
                    "spendTime"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ],
          "after": {
            "timeLeft": [
              {
                "target": "timedOut"
              }
            ]
          }
        },
        "briefing": {
          "invoke": [
            {
              "src": "briefAgent",
              "onDone": [
                {
                  "target": "thinking"
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "thinking": {
          "invoke": [
            {
              "src": "agent",
              "onDone": [
                {
                  "target": "debriefing"
                }
              ]
            }
          ]
        },
        "debriefing": {
          "invoke": [
            {
              "src": "debriefAgent",
              "onDone": [
                {
                  "guard": "hasResult",
                  "target": "#attempt.stopping",
                  "actions": [
                    "conclude"
                  ]
                },
                {
                  "target": "capturing",
                  "actions": [
                    "spendTime"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "capturing": {
          "invoke": [
            {
              "src": "captureChange",
              "onDone": [
                {
                  "guard": "needsChecks",
                  "target": "awaitingCore",
                  "actions": [
                    "conclude"
                  ]
                },
                {
                  "guard": "needsInspection",
                  "target": "inspecting",
                  "actions": [
                    "conclude"
                  ]
                },
                {
                  "target": "#attempt.stopping",
                  "actions": [
                    "conclude"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "awaitingCore": {
          "invoke": [
            {
              "src": "prepareChecks",
              "onDone": [
                {
                  "target": "validating"
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "validating": {
          "invoke": [
            {
              "src": "runChecks",
              "onDone": [
                {
                  "guard": "failed",
                  "target": "#attempt.stopping",
                  "actions": [
                    "fail"
                  ]
                },
                {
                  "guard": "needsInspection",
                  "target": "inspecting"
                },
                {
                  "target": "#attempt.stopping"
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ],
          "after": {
            "timeLeft": [
              {
                "target": "timedOut"
              }
            ]
          }
        },
        "inspecting": {
          "invoke": [
            {
              "src": "inspectChange",
              "onDone": [
                {
                  "target": "#attempt.stopping",
                  "actions": [
                    "conclude"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "broken"
                }
              ]
            }
          ]
        },
        "timedOut": {
          "type": "final",
          "entry": [
            "fail"
          ]
        },
        "broken": {
          "type": "final",
          "entry": [
            "conclude"
          ]
        }
      }
    },
    "stopping": {
      "invoke": [
        {
          "src": "release",
          "onDone": [
            {
              "target": "ended",
              "actions": [
                "tellLeaf"
              ]
            }
          ]
        }
      ]
    },
    "ended": {}
  }
});
