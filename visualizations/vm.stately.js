// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "vm",
  "initial": "stopped",
  "states": {
    "stopped": {
      "on": {
        "START": [
          {
            "target": "starting",
            "actions": [
              "begin"
            ]
          }
        ]
      }
    },
    "starting": {
      "initial": "occupying",
      "states": {
        "occupying": {
          "invoke": [
            {
              "src": "occupy",
              "onDone": [
                {
                  "guard": "hasSnapshot",
                  "target": "restoring"
                },
                {
                  "guard": "isAbandoned",
                  "target": "#vm.stopped"
                },
                {
                  "target": "booting"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "noteFailure"
                  ]
                }
              ]
            }
          ]
        },
        "restoring": {
          "invoke": [
            {
              "src": "restore",
              "onDone": [
                {
                  "target": "#vm.running"
                }
              ],
              "onError": [
                {
                  "target": "booting",
                  "actions": [
                    "tellUnrestored"
                  ]
                }
              ]
            }
          ]
        },
        "booting": {
          "invoke": [
            {
              "src": "boot",
              "onDone": [
                {
                  "target": "injecting"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "noteFailure"
                  ]
                }
              ]
            }
          ]
        },
        "injecting": {
          "invoke": [
            {
              "src": "inject",
              "onDone": [
                {
                  "target": "snapshotting"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "noteFailure"
                  ]
                }
              ]
            }
          ]
        },
        "snapshotting": {
          "invoke": [
            {
              "src": "snapshot",
              "onDone": [
                {
                  "target": "#vm.running"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "noteFailure"
                  ]
                }
              ]
            }
          ]
        }
      }
    },
    "running": {
      "initial": "idle",
      "entry": [
        "watch"
      ],
      "states": {
        "idle": {
          "on": {
            "CLAIM": [
              {
                "target": "claimed",
                "actions": [
                  "addClaim"
                ]
              }
            ],
            "STOP": [
              {
                "guard": "isUnsaved",
                "target": "stopping"
              },
              {
                "target": "#vm.closing"
              }
            ],
            "LOST": [
              {
                "target": "#vm.closing",
                "actions": [
                  "noteFailure"
                ]
              }
            ]
          },
          "after": {
            "idle": [
              {
                "guard": "isInWarmPool",
                "target": "warming"
              },
              {
                "guard": "isUnsaved",
                "target": "stopping"
              },
              {
                "target": "#vm.closing"
              }
            ]
          }
        },
        "warming": {
          "always": [
            {
              "guard": "isUnsaved",
              "target": "saving"
            },
            {
              "target": "warm"
            }
          ]
        },
        "claimed": {
          "on": {
            "CLAIM": [
              {
                "actions": [
                  "addClaim"
                ]
              }
            ],
            "RELEASE": [
              {
                "guard": "isLastClaim",
                "target": "idle",
                "actions": [
                  "dropClaim"
                ]
              },
              {
                "actions": [
                  "dropClaim"
                ]
              }
            ],
            "LOST": [
              {
                "target": "#vm.closing",
                "actions": [
                  "noteFailure"
                ]
              }
            ]
          }
        },
        "saving": {
          "invoke": [
            {
              "src": "snapshot",
              "onDone": [
                {
                  "guard": "isInWarmPool",
                  "target": "warm",
                  "actions": [
                    "noteSaved"
                  ]
                },
                {
                  "target": "#vm.closing"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "tellUnsaved"
                  ]
                }
              ]
            }
          ]
        },
        "stopping": {
          "invoke": [
            {
              "src": "snapshot",
              "onDone": [
                {
                  "target": "#vm.closing"
                }
              ],
              "onError": [
                {
                  "target": "#vm.closing",
                  "actions": [
                    "tellUnsaved"
                  ]
                }
              ]
            }
          ]
        },
        "warm": {
          "on": {
            "CLAIM": [
              {
                "target": "claimed",
                "actions": [
                  "addClaim"
                ]
              }
            ],
            "STOP": [
              {
                "target": "#vm.closing"
              }
            ],
            "LOST": [
              {
                "target": "#vm.closing",
                "actions": [
                  "noteFailure"
                ]
              }
            ]
          }
        }
      }
    },
    "closing": {
      "invoke": [
        {
          "src": "leave",
          "onDone": [
            {
              "guard": "keepsFailing",
              "target": "broken"
            },
            {
              "target": "stopped"
            }
          ],
          "onError": [
            {
              "target": "stopped"
            }
          ]
        }
      ]
    },
    "broken": {
      "after": {
        "pause": [
          {
            "target": "stopped"
          }
        ]
      }
    }
  }
});
