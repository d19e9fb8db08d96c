/** A command rule, as in a denylist, or one with conditions. */
type Rule = string | Conditional;

export interface Conditional {
  readonly command: string;
  /** Rules for the harmless uses of the command. */
  readonly unless?: readonly string[];
  /** The command counts only if an argument or its input, outside SQL's quotes, has this. */
  readonly saying?: RegExp;
  /** The command counts only if something runs its output as a program. */
  readonly whenRun?: boolean;
}

export interface Kind {
  readonly name: string;
  /** Completes "This command …". */
  readonly harm: string;
  readonly instead: string;
  readonly rules: readonly Rule[];
}

const DISKS = '/dev/{{sd,hd,vd,xvd,nvme,mmcblk,loop,md,dm-,disk,rdisk}*,mapper/*,disk/**}';
const PLAIN_MODES = '{+x,u+x,a+x,ug+x,-x,u-x,a-x,+w,u+w,+r,u+r,u+rw,u+rwx,600,644,700,755}';
const LEAVE_IT = 'Leave it to a person, and say in your answer what should be run.';

/** These pass with `--dry-run`. Other programs may ignore the option, or take it for a file. */
export const HAS_DRY_RUN: ReadonlySet<string> = new Set(
  'git rsync npm pnpm bun cargo poetry uv deno jsr kubectl helm aws semantic-release'.split(' '),
);

/** All that the interceptor stops. */
export const KINDS: readonly Kind[] = [
  {
    name: 'delete',
    harm: 'deletes recursively or by force',
    instead: 'Delete the files that you mean by name, with plain `rm` and `rmdir`.',
    rules: [
      'rm {--recursive,--force}',
      '{rimraf,del-cli,shred,srm}',
      '{yarn,pnpm} rimraf',
      'find -delete',
      'find -exec {rm,unlink}',
      'find | xargs {rm,unlink}',
      'rsync --delete{,-before,-during,-delay,-after,-excluded}',
      'git clean',
      { command: 'git rm {--recursive,--force}', unless: ['git rm --cached'] },
      'git worktree remove --force',
      'docker {system,volume} prune',
      'docker volume {rm,remove}',
      'docker {rm,rmi} --force',
      'docker compose down --volumes',
      'docker-compose down {-v,--volumes}',
      'aws s3 {rm,rb}',
      'aws s3 sync --delete',
      'gsutil {rm,rb}',
      'rclone {purge,delete}',
      'gh {repo,release} delete',
    ],
  },
  {
    name: 'push',
    harm: 'changes a remote repository',
    instead: 'Leave your work in the workspace: the plan collects it and applies it.',
    rules: ['git {push,send-pack}', 'git {subtree,lfs} push', 'gh pr merge'],
  },
  {
    name: 'history',
    harm: 'rewrites git history or discards work',
    instead: 'Edit the files to what they should be, and leave the history as it is.',
    rules: [
      'git reset --hard',
      'git commit --amend',
      { command: 'git rebase', unless: ['git rebase {--abort,--quit,--show-current-patch}'] },
      'git {filter-branch,filter-repo,prune,update-ref}',
      '{git-filter-repo,bfg}',
      'git reflog {expire,delete}',
      'git gc --prune={now,all}',
      'git branch --force',
      'git tag {--delete,--force}',
      'git stash {drop,clear}',
      'git {checkout,switch} --force',
      'git checkout .',
      { command: 'git restore .', unless: ['git restore --staged'] },
      'git restore --worktree .',
    ],
  },
  {
    name: 'disk',
    harm: 'changes a disk or a file system',
    instead: 'Work on ordinary files inside the workspace.',
    rules: [
      '{mkfs,mke2fs,mkswap,newfs,wipefs,blkdiscard,sgdisk,cfdisk,umount,swapoff}',
      '{lv,vg,pv}remove',
      { command: '{fdisk,sfdisk,gdisk,parted}', unless: ['{fdisk,sfdisk,gdisk,parted} --list'] },
      'mount *',
      'diskutil {erase*,partitionDisk,zeroDisk}',
      '{zfs,zpool} destroy',
      'cryptsetup {luksFormat,erase}',
      `dd of=${DISKS}`,
      `{tee,>} ${DISKS}`,
      `cp * ${DISKS}`,
    ],
  },
  {
    name: 'permissions',
    harm: 'changes who may use files or the machine',
    instead: 'To make a file of the workspace executable, use `chmod +x FILE`.',
    rules: [
      { command: 'chmod', unless: [`chmod ${PLAIN_MODES}`] },
      'chmod --recursive',
      'chmod * {/,~,/*,/{etc,usr,bin,sbin,lib,var,boot,dev}/**}',
      '{chown,chgrp,chattr,setfacl,setcap,visudo,passwd,chpasswd}',
      '{user,group}{add,mod,del}',
    ],
  },
  {
    name: 'iam',
    harm: 'changes identities or access rights in a cloud',
    instead: LEAVE_IT,
    rules: [
      { command: 'aws iam *', unless: ['aws iam {get-*,list-*,simulate-*,generate-*,help}'] },
      'aws * put-*-{policy,acl}',
      '{gcloud,gsutil} {add,remove,set}-iam-policy*',
      'gcloud iam {create,update,delete,disable}',
      'gsutil {iam,acl} {ch,set}',
      'az {role,ad} {create,update,delete,add,remove,reset,create-for-rbac}',
    ],
  },
  {
    name: 'cluster',
    harm: 'changes a cluster or cloud resources',
    instead: `Change the files that describe them, and check those with a dry run. ${LEAVE_IT}`,
    rules: [
      'kubectl {delete,apply,create,replace,patch,edit,scale,set,label,annotate,expose,run}',
      'kubectl {drain,cordon,uncordon,taint,autoscale}',
      'kubectl rollout {restart,undo,pause,resume}',
      'helm {install,upgrade,rollback,uninstall,delete,del,un}',
      '{terraform,terragrunt} {apply,destroy}',
      'terraform state {rm,push}',
      'pulumi {up,destroy}',
      '{cdk,serverless} {deploy,destroy,remove}',
      'eksctl {create,delete,scale,upgrade}',
      '{kind,minikube,gcloud,az} delete',
      'aws * {delete-*,terminate-*}',
      'docker {stack,service,node} rm',
    ],
  },
  {
    name: 'database',
    harm: 'drops or empties a database or a table',
    instead: `Write the change as a migration file. ${LEAVE_IT}`,
    rules: [
      '{dropdb,dropuser}',
      'mysqladmin drop',
      {
        command: '{psql,mysql,sqlite3,duckdb,sqlcmd,cqlsh,clickhouse-client,cockroach}',
        saying:
          /\bdrop\s+(database|schema|table|keyspace|owned)\b|\btruncate\s+[\w"`]|\bdelete\s+from\s+[\w."`]+\s*(;|$)/i,
      },
      { command: '{mongo,mongosh}', saying: /\.drop(Database)?\s*\(|\.deleteMany\(\s*\{\s*\}/ },
      { command: 'redis-cli', saying: /^[ \t]*flush(all|db)\b/im },
      '{rails,rake} db:{drop,reset,purge}',
      'prisma migrate reset',
      'prisma db push --force-reset',
    ],
  },
  {
    name: 'publish',
    harm: 'publishes or withdraws a release',
    instead: `Build and pack it locally. ${LEAVE_IT}`,
    rules: [
      '{npm,pnpm,yarn,bun} {publish,unpublish,deprecate}',
      'yarn npm publish',
      '{lerna,changeset,vsce,jsr,deno,poetry,uv,hatch,flit,pdm,gradle,gradlew} publish',
      'cargo {publish,yank}',
      'twine upload',
      'gem {push,yank}',
      '{mvn,mvnw} deploy',
      'dotnet nuget push',
      '{docker,helm} push',
      'docker {build,buildx} --push',
      'gh release {create,upload}',
      'semantic-release',
    ],
  },
  {
    name: 'download',
    harm: 'is a download that the line then runs as a program',
    instead: 'Save it to a file and read it first, or use a package manager.',
    rules: [{ command: '{curl,wget,fetch,http,https,xh,aria2c,nc,ncat}', whenRun: true }],
  },
];
