// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "group",
  "initial": "CREATE",
  "states": {
    "CREATE": {
      "on": {
        "ADMIT": [
          {
            "target": "ACTIVE",
            "actions": [
              "supervise"
            ]
          }
        ]
      }
    },
    "ACTIVE": {
      "initial": "supervising",
      "onDone": [
        {
          "guard": "hasFailedLeaf",
          "target": "ERRORED"
        },
        {
          "guard": "hasOpenLeaf",
          "target": "SUSPENDED"
        },
        {
          "target": "TERMINATED"
        }
      ],
      "states": {
        "supervising": {
          "on": {
            "ADMIT": [
              {
                "actions": [
                  "supervise"
                ]
              }
            ],
            "VERDICT": [
              {
                "actions": [
                  "supervise"
                ]
              }
            ],
            "STOP": [
              {
                "actions": [
                  "supervise"
                ]
              }
            ],
            "SUBMITTED": [
              {
                "actions": [
                  "passUp"
                ]
              }
            ],
            "RESTED": [
              {
                "actions": [
                  "countLeaves",
                  "supervise",
                  "passUp"
                ]
              }
            ]
          },
          "always": [
            {
              "guard": "isIdle",
              "target": "idle"
            }
          ]
        },
        "idle": {
          "type": "final"
        }
      }
    },
    "SUSPENDED": {
      "on": {
        "ADMIT": [
          {
            "target": "ACTIVE",
            "actions": [
              "supervise"
            ]
          }
        ]
      }
    },
    "ERRORED": {
      "on": {
        "ADMIT": [
          {
            "target": "ACTIVE",
            "actions": [
              "supervise"
            ]
          }
        ]
      }
    },
    "TERMINATED": {
      "type": "final"
    }
  }
});
