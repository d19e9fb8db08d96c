export { createRuntime, type Runtime, type RuntimeOptions } from './runtime.js';
export { escalate, type Severity } from './domain/prevention/escalation.js';
export { Problem, ValidationError, type ReasonCode } from './domain/problem.js';
export { exitCodeOf, type PlanReport } from './domain/views/report.js';
export { machines } from './machines/index.js';

export type { Watch } from './actors/host.js';
export type { NodeEvent } from './actors/node/node.js';
export type { Right } from './domain/access/caller.js';
export type { NodeStatus } from './domain/cluster/jobs.js';
export type { CorrectionPreview } from './domain/correction/preview.js';
export type { Decision } from './domain/decisions/decision.js';
export type { Explanation } from './domain/decisions/explanation.js';
export type { PlanEvent } from './domain/events.js';
export type {
  FunctionJob,
  ToolFunction,
  ValidationFunction,
  WorkerFunction,
  Workplace,
} from './domain/functions.js';
export type { Profile } from './domain/gate/profiles.js';
export type { TierChoice } from './domain/gate/tier.js';
export type { Approval, Violation } from './domain/gate/verdicts.js';
export type { MemoryEntry, MemoryKind, MemoryScope, MemorySource } from './domain/memory/entry.js';
export type { Finding as PlanFinding } from './domain/records/findings.js';
export type { SessionRecord } from './domain/records/session.js';
export type { Invariant } from './domain/settings/invariants.js';
export type { EffectiveSetting } from './domain/settings/layers.js';
export type { PlanSettings } from './domain/settings/schema.js';
export type { TriggerAction, TriggerPattern } from './domain/triggers/book.js';
export type { TriggerView } from './domain/triggers/view.js';
export type { TrustView } from './domain/trust/explaining.js';
export type { TrustDomain, TrustLevel } from './domain/trust/levels.js';
export type { TreeNode } from './domain/views/tree.js';
export type { ActionOptions } from './operations/actions.js';
export type { Finding } from './operations/doctor.js';
export type { SubscribeOptions } from './operations/events.js';
export type { InvariantPlace, InvariantView } from './operations/invariants.js';
export type { MemoryAddOptions, MemoryPlace, MemorySearchOptions } from './operations/memory.js';
export type { NodeOptions } from './operations/nodes.js';
export type { ApproveOptions } from './operations/plans/approving.js';
export type { CorrectOptions } from './operations/plans/correcting.js';
export type { PlanOptions } from './operations/plans/creation.js';
export type { ExecuteOptions, ResumeOptions } from './operations/plans/launching.js';
export type { Preview } from './operations/plans/previewing.js';
export type { LogEntry } from './operations/plans/reading.js';
export type { PlanView } from './operations/plans/reports.js';
export type { RetryOptions } from './operations/plans/retrying.js';
export type { ApplyOptions } from './operations/plans/running.js';
export type { TakenLeaf } from './operations/plans/taking.js';
export type { SessionView } from './operations/sessions.js';
export type { ConfirmOptions, TriggerNews } from './operations/triggers/triggers.js';
export type { TrustOptions } from './operations/trust.js';
export type { VmBuildOptions } from './operations/vm.js';
export type { Action } from './services/config/config-files.js';
export type { Resource } from './services/config/resources.js';
export type { Grant } from './services/config/tokens.js';
export type { Machine } from './services/machine/machine.js';
export type {
  MemoryFilter,
  MemoryProvider,
  MemoryQuery,
  VectorIndex,
  VectorQuery,
} from './services/memory/provider.js';
export type { Shell } from './services/shell/shell.js';
export type { ImageManifest as VmImage } from './services/vm/image/image.js';
export type { VmSummary } from './services/vm/vms.js';
export type { Workspace, Workspaces } from './services/workspace/workspace.js';
