/** How a program, or one of its subcommands, reads its arguments. */
export interface Program {
  /**
   * Each option's spellings, with its usual name last: `r|R|recursive`. A final `=` takes a value,
   * and `D|delete+force` stands for two options. The value of a `chdir` is where the command runs,
   * that of a `script` is shell text, and that of a `text` is no path.
   */
  readonly options?: string;
  /** How many of its first operands say what it does, as subcommands or a mode. */
  readonly leads?: number;
  /** `-name` is one option, and not four. */
  readonly wordOptions?: boolean;
  /** It runs the words after its own, as a command, or joined into a script. */
  readonly runs?: 'command' | 'script';
  /** How many operands of its own come before what it runs. */
  readonly skips?: number;
  /** What it runs sees another folder or another machine. */
  readonly elsewhere?: boolean;
  /** With nothing to run, it starts a shell. */
  readonly startsShell?: boolean;
  /** It runs code from its first operand or its input, unless it is given `text` or a `module`. */
  readonly interprets?: 'shell' | 'other';
}

const wrapper = (options = '', more: Program = {}): Program => ({
  options,
  runs: 'command',
  ...more,
});
const tool = (options = '', leads = 1): Program => ({ options, leads });
const interpreter = (options: string): Program => ({ options, interprets: 'other' });

const FILES = 'r|R|recursive f|force v|verbose i|interactive';
const OWNERS = 'R|recursive v|verbose c|changes f|silent|quiet reference=';
const PACKAGES = 'g|global s|silent q|quiet y|yes f|force dry-run registry= tag=';
const NPX = 'p|package= c|call|script= y|yes no q|quiet no-install';
const CONTAINER = `i|interactive t|tty d|detach T rm init privileged e|env= u|user= w|workdir=
  v|volume= p|publish= name= network= env-file= mount= platform= entrypoint=`;

/** A key lists names that read their arguments alike. A subcommand adds to its program's options. */
const WRAPPERS: Record<string, Program> = {
  'sudo,doas,pkexec': wrapper(
    `u|user= g|group= h|host= p|prompt|text= C|close-from= D|chdir= R|chroot= r|role= t|type=
    T|command-timeout= U|other-user= E|preserve-env H|set-home n|non-interactive S|stdin
    b|background k i|login s|shell`,
    { startsShell: true },
  ),
  'su,runuser': {
    options: 'c|command|session-command|script= s|shell= g|group= l|login',
    startsShell: true,
  },
  script: { options: 'c|command|script= q|quiet' },
  env: wrapper('i|ignore-environment 0|null v|debug u|unset= C|chdir= S|split-string= a|argv0= P='),
  'nohup,builtin,busybox,toybox,chronic,unbuffer,cross-env,shx,corepack': wrapper(),
  setsid: wrapper('c|ctty f|fork w|wait'),
  command: wrapper('p V|v|describe'),
  exec: wrapper('a= c l'),
  time: wrapper('p|portability v|verbose a|append f|format|text= o|output='),
  nice: wrapper('n|adjustment='),
  ionice: wrapper('c|class= n|classdata= t|ignore'),
  stdbuf: wrapper('i|input= o|output= e|error='),
  'strace,ltrace': wrapper('f c e= o= p= s= u='),
  'caffeinate,fakeroot,valgrind,xvfb-run': wrapper(),
  dotenv: wrapper('e= v='),
  'unshare,nsenter,systemd-run': wrapper('', { elsewhere: true, startsShell: true }),
  timeout: wrapper('s|signal= k|kill-after= v|verbose foreground preserve-status', { skips: 1 }),
  'taskset,chrt': wrapper('c a f r b i o', { skips: 1 }),
  flock: wrapper('c|command|script= w|timeout= E= n|nonblock s|shared x|exclusive', { skips: 1 }),
  chroot: wrapper('userspec= groups=', { skips: 1, elsewhere: true, startsShell: true }),
  xargs: wrapper(
    `0|null r|no-run-if-empty t|verbose p x o i|replace I= J= a|arg-file= d|delimiter|text= E= L=
    n|max-args= P|max-procs= s|max-chars=`,
  ),
  parallel: wrapper('j|jobs= n|max-args= a|arg-file= 0|null k|keep-order', { runs: 'script' }),
  eval: { runs: 'script' },
  watch: wrapper('n|interval= d|differences t|no-title x|exec', { runs: 'script' }),
  ssh: wrapper('b= c= D= E= e= F= i= J= L= l= m= O= o= p= R= S= W= w= 4 6 A C f N n q T t v', {
    runs: 'script',
    skips: 1,
    elsewhere: true,
    startsShell: true,
  }),
  'npx,pnpx,bunx,npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x': wrapper(NPX),
  'uvx,uv run,pipx run,poetry run,pipenv run,pdm run,hatch run,bundle exec': wrapper(
    'with= from= spec= p|python= q|quiet',
  ),
  'conda run,mamba run,micromamba run': wrapper('n|name= p|prefix= cwd|chdir='),
  'git bisect run': wrapper(),
  'git submodule foreach': wrapper('recursive q|quiet', { runs: 'script', elsewhere: true }),
  'docker run,docker exec,docker compose run,docker compose exec': wrapper(CONTAINER, {
    skips: 1,
    elsewhere: true,
  }),
  'kubectl exec': wrapper('i|stdin t|tty c|container=', { skips: 1, elsewhere: true }),
};

const INTERPRETERS: Record<string, Program> = {
  'sh,bash,dash,ash,ksh,mksh,zsh,fish,csh,tcsh': {
    options: 'command|c s o= O= rcfile= init-file=',
    interprets: 'shell',
  },
  'source,.': { interprets: 'shell' },
  python: interpreter('c|text= m|module= W= X='),
  node: interpreter('e|eval|p|print|text= r|require= import='),
  'perl,ruby': interpreter('e|E|text= I='),
  php: interpreter('r|text= d='),
};

const TOOLS: Record<string, Program> = {
  rm: { options: `${FILES} d|dir no-preserve-root preserve-root one-file-system` },
  'cp,mv': { options: `${FILES} a|archive+recursive archive|archive+recursive` },
  ln: { options: 's|symbolic f|force v|verbose' },
  chmod: tool(OWNERS),
  'chown,chgrp': { options: OWNERS },
  kill: { options: 's|n|signal=', wordOptions: true },
  find: { wordOptions: true },
  'grep,egrep,fgrep,rg': {
    options: `e|regexp|text= f|file= R|r|recursive i|ignore-case A= B= C= m|max-count= g|glob=
      exclude|exclude-dir|without=`,
  },
  rsync: { options: 'n|dry-run a|archive r|recursive v|verbose del|delete e|rsh=' },
  curl: {
    options: `X|request= H|header|text= d|data= o|output= T|upload-file= F|form= u|user= k|insecure
      f|fail s|silent S|show-error L|location O|remote-name`,
  },
  wget: { options: 'O|output-document= q|quiet' },
  git: tool(
    `C|chdir= c= config-env= git-dir= work-tree= namespace= P|no-pager paginate bare
    no-optional-locks literal-pathspecs no-replace-objects v|verbose q|quiet`,
  ),
  'git push': {
    options: `f|force force-with-lease|force-with-lease+force d|delete n|dry-run u|set-upstream
      o|push-option= repo= receive-pack|exec= mirror all tags follow-tags no-verify`,
  },
  'git commit': {
    options: 'm|message|text= F|file= a|all n|no-verify amend dry-run author= date= t|template=',
  },
  'git clean': { options: 'f|force n|dry-run e|exclude= d x X' },
  'git reset': { options: 'hard soft mixed' },
  'git rebase': { options: 'x|exec|script= i|interactive onto= abort quit' },
  'git branch': { options: 'd|delete f|force D|delete+force m|move M|move+force' },
  'git tag': { options: 'd|delete f|force m|message|text= l|list' },
  'git checkout,git switch': { options: 'f|discard-changes|force b=' },
  'git restore': { options: 'S|staged W|worktree s|source=' },
  'git rm': { options: 'r|recursive f|force n|dry-run cached' },
  'git update-ref': { options: 'd|delete' },
  'git worktree': { options: 'f|force' },
  'git stash,git merge': { options: 'm|message|text=' },
  'git log': { options: 'grep|S|G|text=' },
  npm: tool(`${PACKAGES} C|prefix= w|workspace= loglevel=`),
  pnpm: tool(`${PACKAGES} C|dir|chdir= F|filter= r|recursive`),
  'yarn,bun': tool(`${PACKAGES} cwd|chdir=`),
  cargo: tool('n|dry-run p|package= manifest-path= config= Z= q|quiet v|verbose locked offline'),
  docker: tool('H|host= context= config= log-level= f|force'),
  'docker compose': { options: 'f|file= p|project-name= v|volumes' },
  kubectl: tool(
    'n|namespace= context= kubeconfig= s|server= f|filename= l|selector= o|output= dry-run',
  ),
  helm: tool('n|namespace= kube-context= kubeconfig= dry-run'),
  terraform: { ...tool('chdir= auto-approve destroy'), wordOptions: true },
  aws: tool(
    `profile= region= output= endpoint-url= query= color= dryrun|dry-run recursive debug no-cli-pager
    no-paginate no-verify-ssl no-sign-request no-cli-auto-prompt`,
    2,
  ),
  gh: tool('R|repo= X|method= b|body|t|title|text='),
  psql: { options: 'c|command|text= d|dbname= h|host= U|username= f|file=' },
  mysql: { options: 'e|execute|text= h|host= u|user= D|database=' },
  'mongosh,mongo': { options: 'eval|text=' },
  'redis-cli': tool('h= p= a= n= u='),
  'fdisk,sfdisk,gdisk,parted': { options: 'l|list' },
  [`pip,pipx,uv,poetry,pipenv,pdm,hatch,flit,twine,bundle,gem,go,conda,mamba,micromamba,apt,apt-get,
  brew,systemctl,pulumi,eksctl,kind,minikube,prisma,diskutil,zfs,zpool,cryptsetup`]: tool(),
};

export const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  Object.entries({ ...WRAPPERS, ...INTERPRETERS, ...TOOLS }).flatMap(([names, program]) =>
    names.split(/,\s*/).map((name) => [name, program] as const),
  ),
);

const OTHER_NAMES = new Map([
  ['nodejs', 'node'],
  ['mariadb', 'mysql'],
  ['podman', 'docker'],
  ['oc', 'kubectl'],
  ['tofu', 'terraform'],
  ['gtimeout', 'timeout'],
  ['grm', 'rm'],
]);

/** `/usr/bin/Python3` and `python@3` are `python`. Some file systems ignore case. */
export function programNamed(word: string): string {
  const name = word
    .slice(word.lastIndexOf('/') + 1)
    .toLowerCase()
    .replace(/(?<=.)@.*|(?<=^python|^pip)[\d.]+$/s, '');
  return OTHER_NAMES.get(name) ?? name;
}
