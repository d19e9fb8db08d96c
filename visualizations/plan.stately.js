// Generated from the code by `npm run generate`. Paste it into Import in the Stately editor.
import { createMachine } from 'xstate';

export const machine = createMachine({
  "id": "plan",
  "initial": "CREATE",
  "states": {
    "CREATE": {
      "on": {
        "RUN": [
          {
            "target": "ACTIVE",
            "actions": [
              "activate"
            ]
          }
        ],
        "SUSPEND": [
          {
            "target": "ACTIVE",
            "actions": [
              "endAsTold"
            ]
          }
        ],
        "CANCEL": [
          {
            "target": "ACTIVE",
            "actions": [
              "endAsTold"
            ]
          }
        ]
      },
      "always": [
        {
          "guard": "recordIs SUSPENDED",
          "target": "SUSPENDED"
        },
        {
          "guard": "recordIs ERRORED",
          "target": "ERRORED"
        },
        {
          "guard": "recordIs TERMINATED",
          "target": "TERMINATED"
        }
      ]
    },
    "ACTIVE": {
      "initial": "deciding",
      "on": {
        "SUSPEND": [
          {
            "target": "#plan.ACTIVE.stopping",
            "actions": [
              "endAsTold"
            ]
          }
        ],
        "CANCEL": [
          {
            "target": "#plan.ACTIVE.stopping",
            "actions": [
              "endAsTold"
            ]
          }
        ],
        "RELEASE": [
          {
            "actions": [
              "record"
            ]
          }
        ]
      },
      "after": {
        "timeLeft": [
          {
            "guard": "canStop",
            "target": "#plan.ACTIVE.stopping",
            "actions": [
              "runOutOfTime"
            ]
          }
        ]
      },
      "states": {
        "deciding": {
          "always": [
            {
              "guard": "hasLanding",
              "target": "#plan.ACTIVE.apply.landing"
            },
            {
              "guard": "isEnding",
              "target": "stopping"
            },
            {
              "guard": "isOutOfTime",
              "target": "stopping",
              "actions": [
                "runOutOfTime"
              ]
            },
            {
              "guard": "hasCorrection",
              "target": "correcting"
            },
            {
              "guard": "mustRevise",
              "target": "correcting",
              "actions": [
                "requestCorrection"
              ]
            },
            {
              "guard": "nextIs strategize",
              "target": "strategize"
            },
            {
              "guard": "isStrategyOnly",
              "target": "stopping",
              "actions": [
                "endWith"
              ]
            },
            {
              "guard": "hasFailedFast",
              "target": "stopping",
              "actions": [
                "endWith"
              ]
            },
            {
              "guard": "wasErrored",
              "target": "#plan.ACTIVE.execute.followingBranch"
            },
            {
              "guard": "nextIs execute",
              "target": "execute"
            },
            {
              "guard": "isHeld",
              "target": "stopping",
              "actions": [
                "endWith"
              ]
            },
            {
              "target": "apply"
            }
          ]
        },
        "strategize": {
          "entry": [
            "record"
          ],
          "invoke": [
            {
              "src": "strategize",
              "onDone": [
                {
                  "target": "deciding",
                  "actions": [
                    "record"
                  ]
                }
              ],
              "onError": [
                {
                  "guard": "mustRevise",
                  "target": "deciding"
                },
                {
                  "target": "stopping",
                  "actions": [
                    "endInError"
                  ]
                }
              ]
            }
          ]
        },
        "execute": {
          "initial": "clearing",
          "entry": [
            "noteDrained"
          ],
          "on": {
            "CORRECT": [
              {
                "guard": "isNewCorrection",
                "target": "correcting",
                "actions": [
                  "requestCorrection"
                ]
              }
            ]
          },
          "states": {
            "clearing": {
              "invoke": [
                {
                  "src": "clearExecution",
                  "onDone": [
                    {
                      "guard": "isAllowed",
                      "target": "baseline"
                    },
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "followingBranch": {
              "invoke": [
                {
                  "src": "findNewBase",
                  "onDone": [
                    {
                      "target": "#plan.ACTIVE.deciding",
                      "actions": [
                        "rebase"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "baseline": {
              "entry": [
                "record"
              ],
              "invoke": [
                {
                  "src": "prepareExecution",
                  "onDone": [
                    {
                      "guard": "failed",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "target": "running"
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ],
              "on": {
                "ANSWER": [
                  {
                    "guard": "isAwaited",
                    "actions": [
                      "recordAnswer"
                    ]
                  }
                ]
              }
            },
            "running": {
              "initial": "merging",
              "entry": [
                "noteDrained"
              ],
              "invoke": [
                {
                  "id": "mergeQueue",
                  "src": "mergeQueue"
                },
                {
                  "id": "scheduler",
                  "src": "scheduler",
                  "onDone": [
                    {
                      "actions": [
                        "noteDrained"
                      ]
                    }
                  ]
                }
              ],
              "on": {
                "LEAVES_READY": [
                  {
                    "actions": [
                      "supervise"
                    ]
                  }
                ],
                "SUBMITTED": [
                  {
                    "actions": [
                      "tellScheduler"
                    ]
                  }
                ],
                "ENTRY_READY": [
                  {
                    "actions": [
                      "enqueueEntry"
                    ]
                  }
                ],
                "MERGE_NEEDED": [
                  {
                    "actions": [
                      "tellMergeQueue"
                    ]
                  }
                ],
                "JUDGED": [
                  {
                    "actions": [
                      "supervise"
                    ]
                  }
                ],
                "RESTED": [
                  {
                    "guard": "isHalted",
                    "target": "#plan.ACTIVE.stopping",
                    "actions": [
                      "supervise",
                      "endWith"
                    ]
                  },
                  {
                    "guard": "mustRevise",
                    "target": "#plan.ACTIVE.correcting",
                    "actions": [
                      "supervise",
                      "requestCorrection"
                    ]
                  },
                  {
                    "guard": "failsFast",
                    "target": "#plan.ACTIVE.stopping",
                    "actions": [
                      "supervise",
                      "endWith"
                    ]
                  },
                  {
                    "actions": [
                      "supervise",
                      "tellScheduler"
                    ]
                  }
                ],
                "REOPEN": [
                  {
                    "guard": "not isDrained",
                    "actions": [
                      "reopen"
                    ]
                  }
                ],
                "ANSWER": [
                  {
                    "guard": "isAwaited",
                    "actions": [
                      "passOnAnswer"
                    ]
                  }
                ],
                "QUEUE_BROKEN": [
                  {
                    "target": "#plan.ACTIVE.stopping",
                    "actions": [
                      "endWith"
                    ]
                  }
                ]
              },
              "states": {
                "merging": {
                  "on": {
                    "APPLY_READY": [
                      {
                        "guard": "isUnanswered",
                        "target": "applyingReady"
                      }
                    ]
                  },
                  "always": [
                    {
                      "guard": "isLeftToPerson",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "guard": "hasDeferredChange",
                      "target": "#plan.ACTIVE.execute.resuming",
                      "actions": [
                        "record"
                      ]
                    },
                    {
                      "guard": "isDrained",
                      "target": "#plan.ACTIVE.execute.reconsidering"
                    }
                  ]
                },
                "applyingReady": {
                  "invoke": [
                    {
                      "src": "applyReady",
                      "onDone": [
                        {
                          "target": "merging"
                        }
                      ],
                      "onError": [
                        {
                          "target": "#plan.ACTIVE.stopping",
                          "actions": [
                            "endInError"
                          ]
                        }
                      ]
                    }
                  ],
                  "on": {
                    "CORRECT": [
                      {}
                    ]
                  }
                }
              }
            },
            "resuming": {
              "invoke": [
                {
                  "src": "settle",
                  "onDone": [
                    {
                      "target": "running"
                    }
                  ]
                }
              ]
            },
            "reconsidering": {
              "invoke": [
                {
                  "src": "reconsider",
                  "onDone": [
                    {
                      "guard": "mergedAny",
                      "target": "running"
                    },
                    {
                      "guard": "hasNoResult",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "target": "final"
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "final": {
              "invoke": [
                {
                  "src": "validateResult",
                  "onDone": [
                    {
                      "guard": "canRepair",
                      "target": "running",
                      "actions": [
                        "addRepair"
                      ]
                    },
                    {
                      "guard": "failed",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "target": "#plan.ACTIVE.deciding",
                      "actions": [
                        "record"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            }
          }
        },
        "correcting": {
          "initial": "subplans",
          "states": {
            "subplans": {
              "on": {
                "RESTED": [
                  {
                    "actions": [
                      "supervise"
                    ]
                  }
                ]
              },
              "always": [
                {
                  "guard": "hasNoLiveChild",
                  "target": "effects"
                }
              ]
            },
            "effects": {
              "invoke": [
                {
                  "src": "settle",
                  "onDone": [
                    {
                      "target": "#plan.ACTIVE.deciding",
                      "actions": [
                        "applyCorrection"
                      ]
                    }
                  ]
                }
              ]
            }
          }
        },
        "apply": {
          "initial": "checking",
          "on": {
            "CORRECT": [
              {
                "guard": "isNewCorrection",
                "target": "correcting",
                "actions": [
                  "requestCorrection"
                ]
              }
            ]
          },
          "states": {
            "checking": {
              "invoke": [
                {
                  "src": "checkInvariants",
                  "onDone": [
                    {
                      "guard": "isBroken",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "target": "clearing"
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "clearing": {
              "invoke": [
                {
                  "src": "clearApply",
                  "onDone": [
                    {
                      "guard": "isAllowed",
                      "target": "preparing"
                    },
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "preparing": {
              "entry": [
                "record"
              ],
              "invoke": [
                {
                  "src": "prepareApply",
                  "onDone": [
                    {
                      "guard": "is empty",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endWith"
                      ]
                    },
                    {
                      "target": "#plan.ACTIVE.deciding",
                      "actions": [
                        "record"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ]
            },
            "landing": {
              "invoke": [
                {
                  "src": "land",
                  "onDone": [
                    {
                      "guard": "is landed",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "record",
                        "endWith"
                      ]
                    },
                    {
                      "guard": "mustWait",
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "record",
                        "endWith"
                      ]
                    },
                    {
                      "target": "#plan.ACTIVE.deciding",
                      "actions": [
                        "record"
                      ]
                    }
                  ],
                  "onError": [
                    {
                      "target": "#plan.ACTIVE.stopping",
                      "actions": [
                        "endInError"
                      ]
                    }
                  ]
                }
              ],
              "on": {
                "SUSPEND": [
                  {
                    "actions": [
                      "endAsTold"
                    ]
                  }
                ],
                "CANCEL": [
                  {
                    "actions": [
                      "endAsTold"
                    ]
                  }
                ],
                "CORRECT": [
                  {}
                ]
              }
            }
          }
        },
        "stopping": {
          "initial": "subplans",
          "entry": [
            "stopSubplans"
          ],
          "on": {
            "SUSPEND": [
              {
                "actions": [
                  "endAsTold"
                ]
              }
            ],
            "CANCEL": [
              {
                "actions": [
                  "endAsTold"
                ]
              }
            ],
            "RELEASE": [
              {}
            ]
          },
          "states": {
            "subplans": {
              "on": {
                "RESTED": [
                  {
                    "actions": [
                      "supervise"
                    ]
                  }
                ]
              },
              "always": [
                {
                  "guard": "hasNoLiveChild",
                  "target": "effects"
                }
              ]
            },
            "effects": {
              "invoke": [
                {
                  "src": "settle",
                  "onDone": [
                    {
                      "target": "stopped",
                      "actions": [
                        "recordEnding"
                      ]
                    }
                  ]
                }
              ]
            },
            "stopped": {
              "always": [
                {
                  "guard": "recordIs SUSPENDED",
                  "target": "#plan.SUSPENDED"
                },
                {
                  "guard": "recordIs ERRORED",
                  "target": "#plan.ERRORED"
                },
                {
                  "target": "#plan.TERMINATED"
                }
              ]
            }
          }
        }
      }
    },
    "SUSPENDED": {
      "on": {
        "RUN": [
          {
            "target": "ACTIVE",
            "actions": [
              "activate"
            ]
          }
        ],
        "CANCEL": [
          {
            "target": "ACTIVE",
            "actions": [
              "endAsTold"
            ]
          }
        ]
      }
    },
    "ERRORED": {
      "on": {
        "RUN": [
          {
            "target": "ACTIVE",
            "actions": [
              "activate"
            ]
          }
        ],
        "CANCEL": [
          {
            "target": "ACTIVE",
            "actions": [
              "endAsTold"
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
