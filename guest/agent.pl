# Process 1 of a guest. It serves the host over a virtio port; src/services/vm/channel.ts has the
# format. It is in Perl, and loads no module, since that is the one language that every Debian has.
use strict;

my %CALL = (read => 0, close => 3, lstat => 6, dup2 => 33, clone => 56, execve => 59, chdir => 80,
  mkdir => 83, sync => 162, settimeofday => 164, mount => 165, umount => 166, sethostname => 170,
  clock_gettime => 228, exit => 231, pipe2 => 293, pidfd => 434);
my %KINDS = (4 => 'd', 8 => 'f', 10 => 'l');
my ($VFORK, $NEW_MOUNTS, $NEW_PIDS, $SIGCHLD) = (0x4100, 0x20000, 0x20000000, 17);
my ($BIND, $DETACH) = (4096, 2);
my ($ADD_ENTROPY, $RESEED, $RESIZE, $TRIM) = (0x40085203, 0x5207, 0x40086610, 0xc0185879);
my ($WRITE_OR_CREATE, $CHUNK, $EXISTS, $CLOSE_ON_EXEC) = (0101, 65536, 17, 0x80000);
my ($COARSE_CLOCK, $SHORT_LIST) = (5, 100);

my ($port, $call_id, %jobs);
my ($input, $buffer, $is_online) = ('', "\0" x $CHUNK, 0);

sub call { my ($name, @args) = @_; syscall($CALL{$name}, @args) }
sub mount { call('mount', $_[0], $_[1], $_[2], $_[3] // 0, 0) == 0 or die "$_[1]: $!\n" }
sub ip { system '/run/busybox', 'ip', @_ }
sub fields { unpack '(N/a)*', $_[0] }

sub make_path {
  my ($path) = @_;
  return if $path eq '' || -d $path;
  make_path($path =~ s{/[^/]*\z}{}r);
  mkdir $path or -d $path or die "$path: $!\n";
}

sub remove {
  my ($path) = @_;
  return if unlink $path;
  opendir my $folder, $path or return;
  remove("$path/$_") for grep { !/\A\.\.?\z/ } readdir $folder;
  rmdir $path or die "$path: $!\n";
}

sub reply {
  my ($id, $kind, $body) = @_;
  my $frame = pack('NNa', length $body, $id, $kind) . $body;
  while (length $frame) {
    my $sent = syswrite $port, $frame;
    $sent ? substr($frame, 0, $sent, '') : select undef, undef, undef, 0.01;
  }
}

# A restored guest has the clock, the random numbers and the routes of its snapshot. It is the host
# that cuts the network off; without a route, a program fails at once and does not wait.
sub wake {
  my ($seconds, $micros, $seed, $has_network) = @_;
  if ($has_network != $is_online) {
    ip(qw(link set eth0), $has_network ? 'up' : 'down');
    ip(qw(route add default via 10.0.2.2)) if $has_network;
    $is_online = $has_network;
  }
  call('settimeofday', pack('qq', $seconds, $micros), 0);
  open my $random, '>', '/dev/urandom' or die "$!\n";
  my $entropy = pack('ii', 8 * length $seed, length $seed) . $seed;
  ioctl $random, $ADD_ENTROPY, $entropy;
  ioctl $random, $RESEED, 0;
  '';
}

# Leaves the disk whole, and as small as it can be.
sub settle {
  remove('/space/work');
  call('sync');
  open my $space, '<', '/space' or die "$!\n";
  my $everything = pack 'QQQ', 0, ~0, 0;
  ioctl $space, $TRIM, $everything;
  '';
}

sub write_files {
  while (my ($kind, $path, $mode, $time, $offset, $data) = splice @_, 0, 6) {
    if ($kind eq 'gone') { remove($path) }
    elsif ($kind eq 'link') { remove($path); symlink $data, $path or die "$path: $!\n" }
    elsif ($kind eq 'folder') { make_path($path); chmod $mode, $path }
    else {
      remove($path) if $offset == 0;
      sysopen my $file, $path, $WRITE_OR_CREATE, 0600 or die "$path: $!\n";
      sysseek $file, $offset, 0;
      while (length $data) { substr $data, 0, syswrite($file, $data) || die("$path: $!\n"), '' }
      chmod $mode, $file;
      utime $time, $time, $file;
    }
  }
  '';
}

sub read_files {
  my $answer = '';
  while (my ($path, $offset, $length) = splice @_, 0, 3) {
    open my $file, '<:raw', $path or die "$path: $!\n";
    sysseek $file, $offset, 0;
    defined sysread $file, my $data, $length or die "$path: $!\n";
    $answer .= pack 'N/a', $data;
  }
  $answer;
}

# `start` is given a pipe, and answers with the id of a process, whose output and exit code go to
# the host. A job has bare descriptors, since Perl makes several system calls for each handle.
sub start_job {
  my ($start) = @_;
  my $ends = "\0" x 8;
  syscall($CALL{pipe2}, $ends, $CLOSE_ON_EXEC) == 0 or die "$!\n";
  my ($reader, $writer) = unpack 'ii', $ends;
  my $pid = $start->($writer);
  my $ending = $pid < 0 ? -1 : syscall $CALL{pidfd}, $pid, 0;
  syscall $CALL{close}, $writer;
  return { pid => $pid, output => $reader, ending => $ending } if $ending >= 0;
  my $error = "$!\n";
  syscall $CALL{close}, $reader;
  die $error;
}

# Starts process 1 of a new namespace, which makes system calls that end in an execve. A step is what
# to blame, the call and its arguments.
#
# A copy of Perl would make each command a third slower, so this is a vfork: the child borrows this
# very interpreter, and the parent sleeps until the child's execve or exit. The parent then wakes on
# the stack of that last call, which seems to return the child's id. That is sound only because all
# the calls are made by the one `syscall` below, so the child must never leave this loop.
sub spawn {
  my $clone = ['', $CALL{clone}, $VFORK | $NEW_MOUNTS | $NEW_PIDS | $SIGCHLD, 0, 0, 0, 0];
  my ($failure, @steps) = (undef, $clone, @_);
  my $result;
  while (my $step = shift @steps) {
    $result = syscall $step->[1], @$step[2 .. $#$step];
    next if $result >= 0 || $! == $EXISTS;
    last if $step == $clone;
    ($failure, @steps) = ("$step->[0]: $!\n", ['', $CALL{exit}, 126]);
  }
  reply($call_id, 'O', $failure) if defined $failure;
  $result;
}

# A command has a namespace of its own, so all that it started ends with it.
sub execute {
  my ($script, $folder, $binds, $variables) = @_;
  my %variables = fields($variables);
  my @words = ('/bin/sh', '-c', $script, 'sh');
  my @environment = map { "$_=$variables{$_}" } keys %variables;
  start_job(sub {
    my ($output) = @_;
    spawn(
      map(['output', $CALL{dup2}, $output, $_], 1, 2),
      ['/proc', $CALL{mount}, 'proc', '/proc', 'proc', 0, 0],
      ['/tmp', $CALL{mount}, 'tmp', '/tmp', 'tmpfs', 0, 0],
      $binds ne '' ? confining(fields($binds)) : (),
      [$folder, $CALL{chdir}, $folder],
      ['/bin/sh', $CALL{execve}, '/bin/sh', pack('p*', @words, undef), pack('p*', @environment, undef)],
    );
  });
}

# Of the space, it sees only these folders.
sub confining {
  my @steps;
  while (my ($source, $target) = splice @_, 0, 2) {
    push @steps, [$target, $CALL{mkdir}, substr($target, 0, pos $target), 0777] while $target =~ m{/[^/]+}g;
    push @steps, [$target, $CALL{mount}, $source, $target, 0, $BIND, 0];
  }
  @steps, ['/space', $CALL{umount}, '/space', $DETACH];
}

sub tick {
  my $now = "\0" x 16;
  syscall $CALL{clock_gettime}, $COARSE_CLOCK, $now;
  join '.', unpack 'qq', $now;
}

# Takes so many paths off a queue, to which it adds what is in them, and describes them. Pipes,
# sockets, devices and any .git stay here. Perl's own lstat has no nanoseconds.
sub describe {
  my ($top, $queue, $most) = @_;
  my ($text, $stat, $tick, $is_racy) = ('', "\0" x 144, tick());
  while ($most-- && defined(my $path = shift @$queue)) {
    my $whole = "$top/$path";
    syscall($CALL{lstat}, $whole, $stat) == 0 or die "$path: $!\n";
    my ($inode, $mode, $size, @times) = unpack 'x8 Q x8 L x20 q x32 q4', $stat;
    my $kind = $KINDS{ $mode >> 12 } or next;
    if ($kind eq 'd') {
      opendir my $names, $whole or die "$path: $!\n";
      push @$queue, map { $path eq '' ? $_ : "$path/$_" } grep { !/\A(\.|\.\.|\.git)\z/i } readdir $names;
    }
    next if $path eq '';
    $is_racy ||= "$times[2].$times[3]" eq $tick;
    $text .= sprintf "%s %o %d %d/%d.%d/%d.%d\0%s\0%s\0", $kind, $mode & 0777, $size, $inode, @times, $path,
      $kind eq 'l' ? readlink $whole : '';
  }
  # Within this tick of the clock, a file could change again and keep its times.
  select undef, undef, undef, 0.001 while $is_racy && tick() eq $tick;
  $text;
}

# A process costs more than a short list does, but a long list must not hold up the other jobs.
sub list {
  my ($top, $queue) = ($_[0], ['']);
  reply($call_id, 'O', describe($top, $queue, $SHORT_LIST));
  return 0 if !@$queue;
  start_job(sub {
    my ($output) = @_;
    my $pid = fork // -1;
    return $pid if $pid;
    syscall $CALL{dup2}, $output, 1;
    my $is_whole = eval { print describe($top, $queue, $SHORT_LIST) while @$queue; close STDOUT };
    call('exit', $is_whole ? 0 : 1);
  });
}

sub stop { kill 'KILL', $jobs{ $_[0] }{pid} if $jobs{ $_[0] }; '' }

my %SERVE = (P => sub { '' }, T => \&wake, S => \&settle, W => \&write_files, R => \&read_files, K => \&stop,
  X => \&execute, L => \&list);
sub serve_host {
  sysread $port, $input, 16 * $CHUNK, length $input or return select undef, undef, undef, 0.01;
  while (length $input >= 9) {
    my ($length, $id, $kind) = unpack 'NNa', $input;
    last if length $input < 9 + $length;
    my @fields = fields(substr substr($input, 0, 9 + $length, ''), 9);
    $call_id = $id;
    my $answer = eval { $SERVE{$kind}->(@fields) };
    if ($@) { reply($id, 'F', $@) }
    elsif (ref $answer) { $jobs{$id} = $answer }
    else { reply($id, 'A', $answer) }
  }
}

sub serve_job {
  my ($id, $ready) = @_;
  my $job = $jobs{$id};
  if ($job->{output} && vec $ready, $job->{output}, 1) {
    my $length = syscall $CALL{read}, $job->{output}, $buffer, $CHUNK;
    return reply($id, 'O', substr $buffer, 0, $length) if $length > 0;
    syscall $CALL{close}, delete $job->{output};
  }
  return if $job->{output} || !vec $ready, $job->{ending}, 1;
  waitpid $job->{pid}, 0;
  delete $jobs{$id};
  reply($id, 'A', $? & 127 ? 128 + ($? & 127) : $? >> 8);
  syscall $CALL{close}, $job->{ending};
}

sub start {
  # Perl ignores it, and commands would inherit that.
  $SIG{FPE} = 'DEFAULT';
  mount('proc', '/proc', 'proc');
  mount('sys', '/sys', 'sysfs');
  mkdir "/dev/$_" for qw(pts shm);
  mount('pts', '/dev/pts', 'devpts');
  mount('shm', '/dev/shm', 'tmpfs');
  symlink '/proc/self/fd', '/dev/fd';
  symlink "/proc/self/fd/$_", '/dev/' . qw(stdin stdout stderr)[$_] for 0 .. 2;
  call('sethostname', 'guest', 5);
  ip(qw(link set lo up));
  ip(qw(address add 10.0.2.15/24 dev eth0));
  # The host may have made the disk larger.
  if (open my $size, '<', '/sys/block/vdb/size' and open my $space, '<', '/space') {
    my $blocks = pack 'Q', <$size> / 8;
    ioctl $space, $RESIZE, $blocks;
  }
  until ($port && fileno $port) {
    opendir my $devices, '/dev' or die "$!\n";
    my ($name) = grep { /^vport\d+p1$/ } readdir $devices;
    $name && sysopen $port, "/dev/$name", 2 or select undef, undef, undef, 0.01;
  }
  reply(0, 'A', '');
}

start();
while (1) {
  my $ready = '';
  vec($ready, $_, 1) = 1 for fileno $port, map { $_->{output} // $_->{ending} } values %jobs;
  next if select($ready, undef, undef, undef) <= 0;
  serve_job($_, $ready) for keys %jobs;
  serve_host() if vec $ready, fileno $port, 1;
}
