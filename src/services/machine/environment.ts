/** Variables that tie git to one repository. A hook or an alias that starts `agents` sets them. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|(IMPLICIT_)?WORK_TREE|COMMON_DIR|CONFIG|(INDEX|GRAFT|SHALLOW)_FILE|PREFIX|NAMESPACE|REFERENCE_BACKEND|QUARANTINE_PATH|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|\w+_PATHSPECS)$/;

/** The environment that child processes start from. */
export function childEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)),
  );
}

/** The login to a cluster is for no command of a plan to see. */
export function withoutNats(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isLogin = /^NATS_(URL|USER|PASSWORD|TOKEN|CREDS|CA|CERT|KEY)$/;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isLogin.test(name)));
}

/** Nor is the token of a server, with which a plan could approve itself. */
export function withoutToken(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { CLEVERAGENTS_TOKEN: _, ...rest } = env;
  return rest;
}
