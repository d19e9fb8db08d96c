// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "scheduler",
  "initial": "measuring",
  "invoke": [
    {
      "src": "watchCapacity"
    }
  ],
  "states": {
    "measuring": {
      "on": {
        "CAPACITY": [
          {
            "target": "admitting",
            "actions": [
              "setSlots",
              "admitLeaves"
            ]
          }
        ],
        "REOPENED": [
          {
            "actions": [
              "updateAgenda"
            ]
          }
        ]
      }
    },
    "admitting": {
      "initial": "flowing",
      "on": {
        "CAPACITY": [
          {
            "actions": [
              "setSlots",
              "admitLeaves"
            ]
          }
        ],
        "SUBMITTED": [
          {
            "actions": [
              "updateAgenda",
              "admitLeaves"
            ]
          }
        ],
        "RESTED": [
          {
            "actions": [
              "updateAgenda",
              "admitLeaves"
            ]
          }
        ],
        "REOPENED": [
          {
            "actions": [
              "updateAgenda",
              "admitLeaves"
            ]
          }
        ]
      },
      "states": {
        "flowing": {
          "entry": [
            "tellPlan"
          ],
          "always": [
            {
              "guard": "needsMerge",
              "target": "awaitingMerge"
            }
          ]
        },
        "awaitingMerge": {
          "entry": [
            "tellPlan"
          ],
          "always": [
            {
              "guard": "isDrained",
              "target": "#scheduler.drained"
            },
            {
              "guard": "isFlowing",
              "target": "flowing"
            }
          ]
        }
      }
    },
    "drained": {
      "type": "final"
    }
  }
});
