import { namePattern } from '../../domain/settings/sandbox.js';
import { mayHoldCredential } from './secrets.js';

/** These name files and folders that programs need, so what they name is readable too. */
export const PATH_VARIABLES = [
  ...['NODE_PATH', 'PYTHONPATH', 'LD_LIBRARY_PATH', 'PKG_CONFIG_PATH', 'JAVA_HOME', 'GOROOT'],
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'CURL_CA_BUNDLE'],
  ...['REQUESTS_CA_BUNDLE', 'PIP_CERT', 'GIT_SSL_CAINFO', 'NIX_SSL_CERT_FILE'],
];

const ALLOWED = [
  ...PATH_VARIABLES,
  ...['PATH', 'PWD', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LANGUAGE', 'LC_*', 'TZ', 'CI'],
  ...['TERM', 'COLORTERM', 'NO_COLOR', 'FORCE_COLOR', 'SOURCE_DATE_EPOCH'],
  ...['GIT_AUTHOR_*', 'GIT_COMMITTER_*'],
  ...['NODE_ENV', 'NODE_OPTIONS', 'NVM_DIR', 'VOLTA_HOME', 'COREPACK_HOME', 'ASDF_DATA_DIR'],
  ...['VIRTUAL_ENV', 'CONDA_PREFIX', 'PYENV_ROOT', 'PYENV_VERSION', 'RBENV_ROOT', 'RBENV_VERSION'],
  ...['PYTHONDONTWRITEBYTECODE', 'PYTHONUNBUFFERED', 'PYTHONHASHSEED', 'PYTHONUTF8'],
  ...['CARGO_HOME', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN', 'RUSTFLAGS', 'RUST_BACKTRACE'],
  ...['GOPATH', 'GOFLAGS', 'GOTOOLCHAIN', 'CGO_ENABLED', 'SDKROOT', 'DEVELOPER_DIR'],
  ...['CC', 'CXX', 'CFLAGS', 'CXXFLAGS', 'CPPFLAGS', 'LDFLAGS'],
];

/** The way to proxies and mirrors. Such an address may have a password in it. */
const ADDRESS = /^((https?|all|no)_proxy|npm_config_registry|pip_index_url|goproxy)$/i;

export function allowedVariables(
  env: NodeJS.ProcessEnv,
  named: readonly string[],
): (name: string) => boolean {
  const pattern = namePattern([...ALLOWED, ...named]);
  return (name) =>
    pattern.test(name) || (ADDRESS.test(name) && !mayHoldCredential(env[name] ?? ''));
}
