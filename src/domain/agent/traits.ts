/** What a tool declares about itself. The gate goes by it. */
export interface ToolTraits {
  read_only: boolean;
  destructive: boolean;
  /** It asks under every profile. */
  human_approval_required: boolean;
  /** What it can change: the path that it is given, any file of the workspace, or the world outside. */
  write_scope: 'none' | 'path' | 'workspace' | 'outside';
  /** Where it runs: in the host's process, in the sandbox, or on an MCP server. */
  tier: 'in-process' | 'sandbox' | 'server';
}

/** What one call would do, as far as the gate cares. */
export interface Intent {
  /** The shell line that the agent chose. */
  command?: string;
  /** The paths that it names: as they were written, and then where they lead if that differs. */
  paths: string[];
  /** The files that it would write or delete, from the top of the repository. */
  writes: string[];
}
