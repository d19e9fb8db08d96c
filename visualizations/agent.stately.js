// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "agent",
  "initial": "deciding",
  "states": {
    "deciding": {
      "always": [
        {
          "guard": "hasEnded",
          "target": "ended"
        },
        {
          "guard": "owesCritique",
          "target": "reflect"
        },
        {
          "guard": "hasDraft",
          "target": "comparing"
        },
        {
          "guard": "hasAnswer",
          "target": "ended",
          "actions": [
            "finish",
            "checkpoint"
          ]
        },
        {
          "guard": "isOutOfTime",
          "target": "ended",
          "actions": [
            "runOutOfTime"
          ]
        },
        {
          "guard": "hasCall",
          "target": "act"
        },
        {
          "target": "plan"
        }
      ]
    },
    "plan": {
      "entry": [
        "enter"
      ],
      "invoke": [
        {
          "src": "think",
          "onDone": [
            {
              "guard": "is reply",
              "target": "deciding",
              "actions": [
                "takeReply"
              ]
            },
            {
              "guard": "isLost",
              "target": "backingOff",
              "actions": [
                "takeSetback"
              ]
            },
            {
              "guard": "is setback",
              "target": "deciding",
              "actions": [
                "takeSetback"
              ]
            },
            {
              "target": "ended",
              "actions": [
                "takeEnd"
              ]
            }
          ],
          "onError": [
            {
              "target": "ended",
              "actions": [
                "breakDown"
              ]
            }
          ]
        }
      ]
    },
    "act": {
      "initial": "choosing",
      "entry": [
        "enter"
      ],
      "states": {
        "choosing": {
          "always": [
            {
              "guard": "isOutOfTime",
              "target": "#agent.deciding"
            },
            {
              "guard": "hasSubAgent",
              "target": "delegating"
            },
            {
              "guard": "hasCall",
              "target": "calling"
            },
            {
              "guard": "wasRefused",
              "target": "#agent.plan"
            },
            {
              "target": "#agent.observe"
            }
          ]
        },
        "calling": {
          "invoke": [
            {
              "src": "callTool",
              "onDone": [
                {
                  "guard": "is ended",
                  "target": "#agent.ended",
                  "actions": [
                    "takeEnd",
                    "checkpoint"
                  ]
                },
                {
                  "guard": "is delegated",
                  "target": "delegating",
                  "actions": [
                    "takeSubAgent"
                  ]
                },
                {
                  "target": "choosing",
                  "actions": [
                    "takeResult",
                    "checkpoint"
                  ]
                }
              ],
              "onError": [
                {
                  "target": "#agent.ended",
                  "actions": [
                    "breakDown"
                  ]
                }
              ]
            }
          ]
        },
        "delegating": {
          "invoke": [
            {
              "src": "subAgent",
              "onDone": [
                {
                  "guard": "isPaused",
                  "target": "#agent.ended",
                  "actions": [
                    "takeEnd"
                  ]
                },
                {
                  "target": "choosing",
                  "actions": [
                    "takeReport",
                    "checkpoint"
                  ]
                }
              ]
            }
          ]
        }
      }
    },
    "observe": {
      "entry": [
        "enter"
      ],
      "invoke": [
        {
          "src": "think",
          "onDone": [
            {
              "guard": "is reply",
              "target": "deciding",
              "actions": [
                "takeReply"
              ]
            },
            {
              "guard": "isLost",
              "target": "backingOff",
              "actions": [
                "takeSetback"
              ]
            },
            {
              "guard": "is setback",
              "target": "deciding",
              "actions": [
                "takeSetback"
              ]
            },
            {
              "target": "ended",
              "actions": [
                "takeEnd"
              ]
            }
          ],
          "onError": [
            {
              "target": "ended",
              "actions": [
                "breakDown"
              ]
            }
          ]
        }
      ]
    },
    "backingOff": {
      "after": {
        "backOff": [
          {
            "target": "deciding"
          }
        ]
      }
    },
    "reflect": {
      "entry": [
        "checkpoint",
        "enter"
      ],
      "invoke": [
        {
          "src": "critique",
          "onDone": [
            {
              "guard": "is ended",
              "target": "ended",
              "actions": [
                "takeEnd"
              ]
            },
            {
              "target": "deciding",
              "actions": [
                "takeCritique",
                "checkpoint"
              ]
            }
          ],
          "onError": [
            {
              "target": "ended",
              "actions": [
                "breakDown"
              ]
            }
          ]
        }
      ]
    },
    "comparing": {
      "invoke": [
        {
          "src": "compareWithDraft",
          "onDone": [
            {
              "target": "ended",
              "actions": [
                "finish",
                "checkpoint"
              ]
            }
          ],
          "onError": [
            {
              "target": "ended",
              "actions": [
                "breakDown"
              ]
            }
          ]
        }
      ]
    },
    "ended": {
      "type": "final",
      "entry": [
        "enter"
      ]
    }
  }
});
