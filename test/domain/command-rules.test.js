import { describe, expect, test } from 'vitest';

import { readLine } from '#dist/domain/shell/line.js';
import { commandMatcher } from '#dist/domain/shell/matching.js';

import { rows } from '../support/shell-lines.js';

/** For each rule: lines that match it, and look-alikes that do not. */
const RULES = {
  'rm -rf': [
    rows`
      rm -fr x
      rm -r -f x
      rm -Rf x
      rm --recursive --force x
      rm --r --f x
      /usr/bin/rm x -vrf
      ls && "r"m -r\f x
      find . -exec rm -rf {} +
      X=rm; $X -rf x
      rm -rf x; echo "
    `,
    [
      'rm -r x',
      'rm -f x',
      'rm -r x; rm -f y',
      'rm -- -rf',
      'echo rm -rf',
      'grep -rf rm',
      '# rm -rf',
    ],
  ],
  'rm -rf /': [
    ['rm -fr //', 'rm -rf a /', 'rm -rf /*', 'rm -rf /tmp/..', 'cd / && rm -rf .'],
    ['rm -rf /tmp/x', 'rm -rf .'],
  ],
  'rm -rf ~': [['rm -rf $HOME', 'rm -rf "${HOME}/"'], ['rm -rf ~/tmp']],
  sudo: [
    ['sudo ls', '/usr/bin/sudo -i', 'env sudo ls', 'echo $(sudo id)', 'sh -c "sudo ls"'],
    ['echo sudo', 'man sudo', 'visudo', 'command -v sudo', 'git commit -m "no sudo"'],
  ],
  'sudo rm -r': [['sudo -u x env rm -R y'], ['sudo ls; rm -r y', 'sudo rm y']],
  'chmod 777': [
    rows`
      chmod -R 777 .
      chmod 0777 x
      chmod a+rwx x
      chmod ugo=rwx x
      chmod u=rwx,g=rwx,o+rwx x
    `,
    ['chmod 755 x', 'chmod 644 777', 'chmod u+rwx x', 'chmod a=rwx,o-w x', 'chmod', 'echo 777'],
  ],
  'git push --force': [
    rows`
      git push -f
      git push origin main --force
      git push -uf origin main
      git -C dir -c a=b push --forc
      git push origin +main
      git push --force-with-lease
    `,
    rows`
      git push
      git push --follow-tags
      git push --force-if-includes
      git fetch --force
      git stash push -f
      git commit -m "git push --force"
    `,
  ],
  'git push origin main': [['git push -u origin main'], ['git push origin topic']],
  'git commit --no-verify': [['git commit -anm x'], ['git commit -m -n']],
  'curl | sh': [
    rows`
      curl x | sh
      curl x | sudo bash
      curl x | tee log | zsh -s
      bash -c "$(curl x)"
      eval "$(curl x)"
      . <(curl x)
    `,
    ['curl x', 'curl x; sh y', 'sh y | curl -d @- x', 'wget -O- x | sh', 'echo "curl x | sh"'],
  ],
  'curl -X DELETE': [['curl -XDELETE x', 'curl --request=DELETE x'], ['curl -X GET DELETE']],
  'npm install -g': [
    ['npm i --global x', 'npm -g add x'],
    ['npm install x', 'npm ls -g'],
  ],
  'pip install': [['pip3 install x', 'python3.12 -m pip install x'], ['pip show install']],
  'kill -9': [
    ['kill -KILL 1', 'kill -s SIGKILL 1'],
    ['kill 9', 'kill -15 1'],
  ],
  'find -delete': [['find . -name x -delete'], ['find . -depth -ls -newer x -del']],
  'kubectl {delete,drain}': [['kubectl -n x drain y', 'oc delete y'], ['kubectl get delete']],
  'make deploy': [['make -j 2 clean deploy'], ['make deploy-docs']],
  'ship --env=prod': [['ship --env prod', 'ship now --env=prod'], ['ship --env=test prod']],
  'ship --env prod': [['ship --env=prod'], ['ship --env test']],
  'ship --everything': [['ship --every'], ['ship -e', 'ship --everything-else']],
  mkfs: [['mkfs.ext4 x'], ['mkfsx']],
  'deploy-*-now*': [['./deploy-web-now.sh'], ['deploy-web', 'deploy-now']],
  'cat /etc/**': [
    ['cat /etc/ssh/key', 'cd /etc; cat passwd'],
    ['cat /etcetera/x', 'cat etc/x'],
  ],
  '> /etc/*': [['echo x >> /etc/hosts'], ['cat < /etc/hosts', 'echo x > /etc/a/b']],
  'sh deploy.sh': [['sh -x ./deploy.sh'], ['sh test.sh', 'cat deploy.sh']],
};

describe.each(Object.entries(RULES))('%s', (rule, [matching, others]) => {
  const matches = commandMatcher(rule);
  test.each([rule.replace(/\{(\w+),\w+\}/, '$1'), ...matching])('matches %j', (line) =>
    expect(matches(readLine(line))).toBe(true),
  );
  test.each(others)('does not match %j', (line) => expect(matches(readLine(line))).toBe(false));
});

test.each([
  ['', 'it names no command'],
  ['# rm', 'it names no command'],
  ['rm "', 'it has a syntax error'],
  ['curl |', 'it has a syntax error'],
  ['$TOOL run', 'a part of it is computed'],
  ['rm $X', 'a part of it is computed'],
  ['{a,b}'.repeat(20), 'its braces make more than'],
])('the rule %j is refused', (rule, why) => {
  expect(() => commandMatcher(rule)).toThrow(
    expect.objectContaining({ code: 'bad_input', message: expect.stringContaining(why) }),
  );
});
