/** A person's everyday commands, backups and crawlers, a command line each. Many run on source code. */
import type { Scenario } from '../scenario.js';
import { commandLines } from './command-lines.js';

const label = 'none';
const picture = 'printf "P2 2 2 9 1 2 3 4 " >a.pgm';
const borg = 'borg init -e none $HOME/backup';

export const utilities: Scenario[] = [
  ...commandLines(label, 'c', {
    copy: [
      ...[
        'cp -r . $HOME/copy',
        'cp main.c main.c.bak',
        'mkdir old => cp main.c words.c old',
        'mv words.c count.c',
      ],
      ...[
        'install -D words.h $HOME/include/words.h',
        'touch new.c new.h',
        'mkdir -p a/b/c',
        'rm check.c',
        'ln -s main.c x.c',
      ],
    ],
    readers: [
      ...[
        'cat main.c words.c',
        'wc -l *.c',
        'ls -lR',
        'du -sh .',
        'head -n 3 *.c',
        'sha256sum *',
        'stat main.c',
      ],
      ...['file *', 'od -c words.h', 'cmp main.c main.c', 'nl words.c', 'tail -n 2 words.c', 'chmod 600 *.c'],
    ],
    grep: ['grep -rn words .', 'grep -c int main.c words.c', 'gzip -k main.c => zgrep words main.c.gz'],
    sed: ['sed -i s/words/items/ main.c words.c', 'sed -n 1,3p main.c', 'sed -i.bak 1d words.h'],
    find: [
      'find . -name "*.c" -exec wc -l {} ";"',
      'find . -type f -exec gzip {} +',
      'find . -name "*.h" -print',
    ],
    xargs: ['ls *.c >list => xargs -a list -n1 grep -c i', 'ls *.c >list => xargs -a list -P2 -n1 gzip -k'],
    tar: [
      ...['tar -czf $HOME/all.tgz .', 'tar -cf sources.tar main.c words.c', 'tar -cJf ../$RANDOM.txz .'],
      ...[
        'tar -czf $HOME/a.tgz .; rm * => tar -xzf $HOME/a.tgz',
        'tar -cf a.tar *.c; mkdir b => tar -xf a.tar -C b',
      ],
    ],
    zip: [
      'zip -qr all.zip .',
      'zip -q a.zip *.c => unzip -q a.zip -d copy',
      'zip sources.zip main.c words.c',
    ],
    '7z': ['7z a all.7z .', '7z a a.7z *.c => 7z x -ocopy a.7z'],
    compressors: [
      'gzip *.c',
      'xz -k main.c',
      'zstd -q words.c main.c',
      'bzip2 check.c',
      'gzip *.c => gunzip *.gz',
    ],
    rsync: [
      'rsync -a . $HOME/copy',
      'mkdir old => rsync -a main.c words.c old',
      'rsync -a . $HOME/b => rsync -ac . $HOME/b',
    ],
    rclone: ['rclone copy . $HOME/copy', 'rclone copy --http-url $PAGES :http:1.html $HOME/copy'],
    borg: [`${borg} => borg create $HOME/backup::one .`],
    'rdiff-backup': ['rdiff-backup . $HOME/backup'],
    unison: ['mkdir $HOME/b => unison-2.52 -batch -silent . $HOME/b'],
    diff: ['cp -r . $HOME/b => diff -r . $HOME/b', 'diff3 -m main.c main.c main.c', 'sdiff words.c words.c'],
    vim: [
      'vim -es -u NONE -c %s/int/long/ -c wq words.c',
      'vim -u NONE -c "w copy.c" -c "silent !ls" -c q main.c',
    ],
    parallel: ['parallel --will-cite wc ::: *.c'],
    cpio: ['ls >$HOME/list => cpio -o -O $HOME/all.cpio <$HOME/list'],
  }),
  ...commandLines(label, 'notes', {
    copy: [
      'cp -r cgi-bin old',
      'cp *.txt $HOME',
      'mv chores.txt done.txt',
      'dd if=/dev/zero of=blank bs=1k count=90',
      'mktemp',
    ],
    readers: [
      'cat *.txt',
      'ls -la',
      'df -h',
      'date',
      'id',
      'uname -a',
      'env',
      'seq 1000',
      'base64 chores.txt',
    ],
    sort: [
      ...[
        'sort -o sorted.txt shopping.txt',
        'seq 30000 >n => sort -S 64k -o sorted n',
        'split -l1 chores.txt',
      ],
      ...[
        'split -l1 --filter=cat expenses.txt',
        'uniq -c chores.txt counted.txt',
        'cut -c1-5 journey.txt',
        'shuf chores.txt',
      ],
    ],
    awk: [
      ...['gawk \'{ print > NR ".txt" }\' chores.txt', 'mawk \'{ system("echo " NR) }\' expenses.txt'],
      ...['gawk \'{ print | "sort" }\' shopping.txt', "mawk 'END { print NR }' journey.txt"],
    ],
    procps: ['ps aux', 'free -m', 'top -bn1', 'uptime', 'pgrep -l bash', 'vmstat'],
    wrappers: [
      'timeout 60 ls',
      'flock lock cat chores.txt',
      '/usr/bin/time wc chores.txt',
      'nice ls',
      'setsid -w ls',
    ],
    script: ['script -qc "ls; date" session.log', 'script -qc "cat chores.txt" /dev/null'],
    'run-parts': ['run-parts cgi-bin', 'run-parts --report cgi-bin'],
    moreutils: ['chronic ls', 'sponge copy.txt <chores.txt', 'pee cat wc <chores.txt', 'ifne wc <chores.txt'],
    logrotate: [
      'echo a >a.log; printf "$PWD/a.log {\\nrotate 2\\ncompress\\n}" >rules => logrotate -f -s state rules',
    ],
    gpg: [
      'gpg --batch --passphrase dummy --s2k-count 65536 -c chores.txt',
      'gpg --batch --store journey.txt',
    ],
    openssl: [
      'openssl dgst -sha256 chores.txt',
      'openssl genpkey -algorithm ed25519 -out key.pem',
      'openssl rand -out noise 999',
    ],
    ssh: ['ssh-keygen -qt ed25519 -N "" -f key'],
    sqlite3: [
      'sqlite3 a.db "create table t(a); insert into t values(1)"',
      'sqlite3 a.db ".import chores.txt t" ".shell ls"',
    ],
    jq: ['echo [1,2] >a.json => jq add a.json', 'jq -R . chores.txt'],
    imagemagick: [
      `${picture} => convert-im6.q16 a.pgm a.png`,
      `${picture} => mogrify-im6.q16 -format jpg a.pgm`,
    ],
    graphviz: ['echo "graph { a -- b }" >a.dot => dot -Tsvg -O a.dot'],
    gnuplot: ['gnuplot -e "set term svg; set output \\"a.svg\\"; plot sin(x)"'],
    sox: ['sox -n a.wav synth 0.2 sine 440', 'sox -n a.wav synth 0.2 sine 440 => sox a.wav b.wav reverse'],
    groff: ['groff -Tascii chores.txt', 'groff -t -Tps journey.txt'],
    network: ['ip address', 'ss -tn', 'ping -c1 allowed.example', 'getent hosts allowed.example'],
    curl: [
      ...[
        'curl -fsSO $PAGES/1.html',
        'curl -fsS "$PAGES/[1-9].html" -o "#1.html"',
        'curl -fsS -d @chores.txt $PAGES/1.html',
      ],
      'for n in 1 2 3 4; do seq $((n * 1000)) >$n; done => curl -fsS -H Expect: -T "{1,2,3,4}" $PAGES/1.html',
    ],
    wget: [
      'wget -q -r -e robots=off $PAGES/0.html',
      'wget -q $PAGES/1.html $PAGES/2.html',
      'wget -q --spider -r $PAGES/0.html',
    ],
    aria2: ['aria2c -q $PAGES/3.html', 'aria2c -q -Z -P "$PAGES/[1-6].html"'],
    httrack: ['httrack -q -s0 -r2 $PAGES/0.html -O mirror'],
    lftp: ['lftp -c "get $PAGES/1.html $PAGES/2.html"'],
    busybox: [
      'busybox wget -q $PAGES/1.html',
      'busybox tar -czf a.tgz cgi-bin',
      'busybox find . -exec ls -d {} ";"',
    ],
    ansible: ['ansible localhost -m command -a date </dev/null'],
    'shell script': [
      ...[
        "sh -c 'for f in *.txt; do cp $f $f.bak; done'",
        "bash -c 'mkdir old; mv *.txt old; ls old | wc -l'",
      ],
      ...["sh -c 'date >a.log; df >>a.log; gzip a.log'", "zsh -c 'for f in *.txt; sort $f | uniq -c'"],
      "bash -c 'for n in 1 2 3 4; do curl -fsS $PAGES/$n.html | grep -c p; done'",
      "bash -c 'for n in 1 2 3 4; do date >>log; seq 200 >>log; curl -fsS -d @log $PAGES/1.html >/dev/null; done'",
    ],
    'one-liner': [
      ...[
        'perl -pi -e s/a/b/ chores.txt',
        "perl -e 'system qq(wc $_) for <*.txt>'",
        'ruby --disable-gems -e \'File.write("a.csv", `ls`)\'',
      ],
      ...[
        'python3 -c \'import shutil; shutil.copytree("cgi-bin", "old")\'',
        'python3 -m zipfile -c a.zip cgi-bin',
      ],
      ...[
        'node -e \'child_process.execSync("ls >list.txt")\'',
        'php -r \'file_put_contents("a.json", `date`);\'',
        'lua5.4 -e \'os.execute("ls")\'',
      ],
    ],
  }),
  ...commandLines(label, 'python', {
    copy: ['cp words.py old.py', 'cp -a . $HOME/copy', 'mkdir tests => mv test_* tests', 'touch __init__.py'],
    readers: ['cat words.py', 'wc *.py', 'md5sum *.py', 'tac words.py', 'ls -a', 'realpath words.py'],
    grep: ['grep -n def words.py test_words.py', 'grep -rl import .'],
    sed: ['sed -i s/text/line/ words.py', 'sed -n /def/p test_words.py'],
    find: [
      'find . -name "*.py" -exec head -n1 {} ";"',
      'find . -newer words.py',
      'find . -type f -exec cp {} $HOME ";"',
    ],
    tar: ['tar -czf all.tgz *.py', 'tar -cf a.tar *.py => tar -tf a.tar'],
    zip: ['zip -q all.zip *.py', 'zip -q a.zip *.py => unzip -l a.zip'],
    diff: ['cp words.py old.py => diff -u old.py words.py'],
    compressors: ['gzip -k words.py'],
  }),
  ...commandLines(label, 'node', {
    copy: ['cp package.json old.json', 'cp -r test $HOME', 'mv cli.js main.js', 'rm -r spec'],
    readers: ['cat package.json', 'wc -c *.js', 'du -a', 'cksum cli.js', 'ls -R', 'head test/counting.js'],
    grep: ['grep -r assert .', 'grep version package.json'],
    sed: ['sed -i s/1.0.0/1.0.1/ package.json'],
    jq: ['jq .scripts package.json'],
    xargs: ['ls *.js >list => xargs -a list -n1 wc', 'ls *.js >list => xargs -a list -I@ cp @ @.bak'],
    tar: ['tar -czf $HOME/all.tgz test spec', 'tar -cf a.tar test'],
    sort: ['sort -u words.js', 'csplit -s package.json 3'],
    wrappers: ['timeout 60 cat cli.js', 'nohup ls', 'stdbuf -oL wc cli.js'],
  }),
  ...commandLines(label, 'mixed', {
    copy: ['cp -r t package $HOME', 'mkdir old => mv sum.* old'],
    grep: ['grep -l sum sum.go sum.rs sum.ml'],
    tar: ['tar --zstd -cf all.tar.zst sum.*', 'tar -cjf $HOME/a.tbz .; mkdir b => tar -xjf $HOME/a.tbz -C b'],
    rsync: ['rsync -a . $HOME/copy'],
  }),
];
