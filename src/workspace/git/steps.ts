// The shell functions behind `repository.ts`. They run as commands do, in the sandbox, since a repository can name programs.
//
// Each can be run again after a crash. None touches the user's index unless it says so. A snapshot is a commit of the
// files as they are. Paths pass between the functions as git quotes them, so any name is safe.
// Starting programs is nearly all that a step costs, so the functions start none where they know the answer.

export const GIT_STEPS = String.raw`
set -euo pipefail
t=$SCRATCH/git.$$.$RANDOM
trap 'rm -f "$t".*' EXIT
[ -n "$USUAL_IGNORE" ] || USUAL_IGNORE=~/.config/git/ignore
print_files() { local file; for file; do [ ! -f "$file" ] || [ ! -r "$file" ] || printf '%s\n' "$(< "$file")"; done; }
# FOLDER. It sets $top, $own (the git folder), and $notes in a worktree of Longrein's: worktree-steps.ts explains those.
enter() {
  cd -P "$1"
  top=$PWD own= notes=
  while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${'$'}{top%/*}; done
  if [ -f "$top/.git" ]; then read -r _ own < "$top/.git" || true; else own=.git; fi
  [[ $own == /* ]] || own=$top/$own
  [ ! -d "$own/longrein" ] || notes=$own/longrein
  users_rules=$(command git config --path core.excludesFile || echo "$USUAL_IGNORE")
  { printf '%s\n' node_modules .venv __pycache__ .env .env.local '.env.*.local' '.longrein-*'
    print_files "$LEFT_ALONE" "$users_rules" "$own/longrein/copied"; } > "$t.ignored"
}
enter "$FOLDER"
git() {
  command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.quotePath=true -c core.splitIndex=false \
    -c commit.gpgSign=false -c core.excludesFile="$t.ignored" "$@"
}
nameless() { git -c user.name=Longrein -c user.email=longrein@localhost "$@"; }
tip() { git rev-parse -q --verify HEAD || true; }
or_empty() { if [ -n "$1" ]; then echo "$1"; else git hash-object -w -t tree /dev/null; fi; }

# The tree of the files. It leaves an index of them in $t.files.
files() (
  set -e
  index=$(git rev-parse --git-path index)
  if [ -f "$index" ]; then cp -p "$index" "$t.files"; else rm -f "$t.files"; fi
  export GIT_INDEX_FILE=$t.files
  [ -z "$notes" ] || { clear_index_flags; ignore_virtual_environments; }
  git add -A --sparse --ignore-errors . || [ $? = 1 ]
  [ ! -s "$own/longrein/copied" ] || remove_matching "$notes/copied"
  git write-tree
)
# Git does not look at a file that is marked assume-unchanged or skip-worktree. A sparse checkout needs the second mark.
clear_index_flags() {
  git ls-files -z -v | tr '\0' '\n' | { grep '^[[:lower:]S]' || true; } > "$t.flagged"
  [ -s "$t.flagged" ] || return 0
  cut -c3- "$t.flagged" | tr '\n' '\0' | git update-index --no-assume-unchanged -z --stdin
  [ "$(git config --bool core.sparseCheckout)" = true ] ||
    cut -c3- "$t.flagged" | tr '\n' '\0' | git update-index --no-skip-worktree -z --stdin
}
# Before Python 3.13 a virtual environment does not ignore itself.
ignore_virtual_environments() {
  git -C "$top" ls-files -z -o --exclude-standard -- '*/pyvenv.cfg' | while IFS= read -r -d '' path; do
    path=$(dirname "./$path" | cut -c3-)
    [ ! -L "$top/$path/bin/python" ] && [ ! -x "$top/$path/bin/python" ] || as_rules <<< "$path"
  done >> "$t.ignored"
}
# RULES: take what those ignore rules match out of the index.
remove_matching() { git ls-files -z -c -i --exclude-from="$1" | git update-index --force-remove -z --stdin; }
# Like "files", without what the set-up wrote in a worktree and nobody has changed since.
work() {
  local now
  now=$(files) || return
  [ -s "$own/longrein/setup" ] || { echo "$now"; return; }
  git ls-tree -r --full-tree "$now" | awk -F'\t' '{ split($1, entry, " ") }
    FILENAME == "-" { present[$2] = ":" entry[1] " " entry[3]; next }
    $2 in present ? present[$2] == entry[1] " " entry[3] : entry[1] == ":000000"' - "$notes/setup" | onto "$now"
}
# FROM TO [PATH...]
changes() {
  local from=$1 to=$2
  shift 2
  [ $# != 0 ] || set -- .
  [ "$from" = "$to" ] || git diff-tree -r --no-renames "$from" "$to" -- "$@"
}
among() { awk -F'\t' 'FILENAME == ARGV[1] { seen[$2]; next } $2 in seen' "$1" -; }
besides() { awk -F'\t' 'FILENAME == ARGV[1] { seen[$2]; next } !($2 in seen)' "$1" -; }
# A tree with the changes on stdin.
onto() (
  set -e
  export GIT_INDEX_FILE=$t.onto
  git read-tree "$1"
  awk -F'\t' '{ split($1, entry, " "); print entry[2], entry[4] "\t" $2 }' | git update-index --index-info
  git write-tree
)
# NOW, just after "files": make the changes on stdin.
change() {
  local lines to
  lines=$(cat)
  [ -n "$lines" ] || return 0
  to=$(onto "$1" <<< "$lines")
  GIT_INDEX_FILE=$t.files git read-tree -m -u "$1" "$to"
}
# TREE PARENT, which may be empty.
sealed() { nameless commit-tree "$1^{tree}" $([ -z "$2" ] || echo -p "$2") -m 'Files kept by Longrein'; }
# BRANCH COMMIT
move_head() {
  if [ -z "$1" ]; then git update-ref --no-deref HEAD "$2"; return; fi
  [ "$(git symbolic-ref -q HEAD)" = "$1" ] || git symbolic-ref HEAD "$1"
  if [ -z "$2" ]; then git update-ref -d "$1"; elif [ "$(tip)" != "$2" ]; then nameless update-ref -m Longrein HEAD "$2"; fi
}

# Ignore rules for just the paths on stdin.
as_rules() { sed 's/[][*?\\ ]/\\&/g; s|^|/|'; }
# What git leaves out now stays left out, whatever becomes of .gitignore. So do the repositories in this one.
leave_alone() {
  { git ls-files -z -o -i --exclude-standard --directory --full-name
    git ls-files -z -o --exclude-standard --full-name | tr '\0' '\n' | grep '/$' || true; } > "$t.found"
  [ -s "$t.found" ] || return 0
  tr '\0' '\n' < "$t.found" | as_rules > "$t.new"
  cat "$t.new" >> "$t.ignored"
  touch "$LEFT_ALONE"
  sort -u "$t.new" "$LEFT_ALONE" > "$LEFT_ALONE.new"
  mv "$LEFT_ALONE.new" "$LEFT_ALONE"
}
absorb() {
  git ls-files -z -o --exclude-standard | while IFS= read -r -d '' path; do
    if [ -d "$path.git" ] && [[ $path == */ ]]; then mv "$path.git" "$path.longrein-git"; echo "$path"; fi
  done
}
# PATH: whether it is in a virtual environment, or in a folder of dependencies that was copied from the checkout.
is_installed() {
  local folder=$PWD/$1
  while folder=${'$'}{folder%/*}; [[ $folder == "$top"/* ]]; do
    [ ! -f "$folder/pyvenv.cfg" ] && [[ $dependencies != *$'\n'"${'$'}{folder#"$top"/}"$'\n'* ]] || return 0
  done
  return 1
}
# TO: move there the ignored files that it lacks. Dependencies and caches stay, and so does what the worktree began with.
hand_over_ignored() {
  local since=$own/longrein/ready dependencies
  dependencies=$'\n'$(print_files "$own/longrein/dependencies")$'\n'
  [ -f "$since" ] || since=$top/.git
  git ls-files -z -o -i --exclude-standard --directory | while IFS= read -r -d '' path; do
    case /$path in */node_modules | */node_modules/ | */.venv | */.venv/ | */__pycache__/ | */.*_cache/* | */.longrein-*) continue ;; esac
    [ -e "$path" ] || continue
    find "./$path" \( -name node_modules -o -name __pycache__ -o -name site-packages \) -prune -o ! -type d -cnewer "$since" -print0 | while IFS= read -r -d '' file; do
      ! is_installed "${'$'}{file#./}" || continue
      if [ -e "$1/$file" ] || ! { mkdir -p "$1/$(dirname "$file")" && mv "$file" "$1/$file"; }; then echo "$file"; fi
    done
  done | sort -u
}

snapshot() { local now; now=$(work); sealed "$now" "$(tip)"; }
keep() { git update-ref "$1" "$2"; }
changed() { git diff-tree -r -z --no-renames --relative --name-status "$1" "$2" -- . | base64; }
changed_since() { local now; now=$(work); changed "$1" "$now"; }
text_at() { git cat-file blob "$1:./$2" | base64; }
patch() { git diff-tree -r -p --relative "$1" "$2" -- .; }
recent() { git log -8 --no-show-signature --format='%h %s' --ignore-missing HEAD --; }
own_files() {
  git rev-parse --path-format=absolute --git-path logs/HEAD
  find "$(git rev-parse --path-format=absolute --git-common-dir)" -name objects -prune -o -name '*.lock' -print
}

# REF. Where nothing is uncommitted, the snapshot is HEAD's own commit.
mark() {
  local index head now files
  leave_alone
  index=$(git write-tree)
  head=$(tip)
  now=$(files)
  if [ -n "$head" ] && [ "$now" = "$(git rev-parse "$head^{tree}")" ]; then files=$head; else files=$(sealed "$now" "$head"); fi
  keep "$1" "$files"
  printf '%s\n' "$files" "$index" "$head" "$(git symbolic-ref -q HEAD)"
}
# BASE FROM TO [PATH...]: a snapshot like BASE, with those changes.
amend() { local base=$1 from=$2 tree; shift 2; tree=$(changes "$(or_empty "$from")" "$@" | onto "$base"); sealed "$tree" "$base"; }
# FROM PATH...
restore() { local from=$1 now; shift; now=$(files); changes "$now" "$from" "$@" | change "$now"; }

# BASE HEAD: bring back what was uncommitted at BASE and has been thrown away since.
rescue() {
  local head now
  head=$(or_empty "$2")
  now=$(files)
  changes "$head" "$1" > "$t.dirty"
  changes "$head" "$now" > "$t.still"
  changes "$now" "$1" | among "$t.dirty" | besides "$t.still" | awk '$2 != "000000"' | change "$now"
}

# BASE INDEX HEAD BRANCH REF PATH...: commit what has changed since BASE, and the PATHs. The message is on stdin.
# What was staged stays staged.
commit() {
  local base=$1 index=$2 head=$3 branch=$4 ref=$5 parent before after now old tree
  shift 5
  parent=$(tip)
  [ -z "$head" ] || [ "$head" = "$parent" ] || git merge-base --is-ancestor "$head" "$parent" 2>/dev/null || parent=$head
  before=$(or_empty "$head")
  after=$(or_empty "$parent")
  now=$(files)
  changes "$base" "$now" > "$t.work"
  if [ "$base" = "$after" ]; then
    tree=$(onto "$after" < "$t.work")
  else
    { cat "$t.work"; changes "$after" "$now" "$@"; changes "$before" "$after"; [ -n "$head" ] || changes "$before" "$now"; } > "$t.wanted"
    tree=$(changes "$after" "$now" | among "$t.wanted" | onto "$after")
  fi
  old=$(git rev-parse "$after^{tree}")
  if [ "$tree" != "$old" ]; then
    author=git
    git -c user.useConfigOnly=true var GIT_COMMITTER_IDENT > /dev/null 2>&1 || author=nameless
    parent=$($author commit-tree "$tree" $([ -z "$parent" ] || echo -p "$parent") -F -)
  fi
  if [ "$base" != "$before" ]; then
    changes "$before" "$base" "$@" > "$t.own"
    [ -z "$(changes "$before" "$base" | among "$t.work" | besides "$t.own")" ] || { keep "$ref" "$base"; echo "$ref"; }
  fi
  move_head "$branch" "$parent"
  if [ "$before" != "$after" ] || [ "$index" != "$old" ]; then tree=$(changes "$before" "$tree" | onto "$index"); fi
  git read-tree --reset "$tree"
}

# BASE REF [HEAD]: what has changed since BASE, and any commit since HEAD, goes on REF, unless that exists. It prints REF if there is one.
set_aside() {
  local now
  if ! git show-ref -q --verify "$2"; then
    now=$(work)
    [ -n "$(changes "$1" "$now")" ] || { [ $# = 3 ] && has_moved_here "$3"; } || return 0
    now=$(nameless commit-tree "$now" -p "$1" $([ -z "$(tip)" ] || echo -p HEAD) -m 'Work set aside by Longrein')
    keep "$2" "$now"
  fi
  echo "$2"
}
# HEAD: whether the commits since then are anything but someone's work in other folders.
has_moved_here() {
  [ "$(tip)" != "$1" ] && ! { git merge-base --is-ancestor "$1" HEAD 2>/dev/null && [ -z "$(git rev-list "$1..HEAD" -- .)" ]; }
}
# BASE INDEX HEAD BRANCH. What is ignored goes back first, so that what the model has had ignored goes too.
go_back() {
  restore "$1" ':(glob)**/.gitignore'
  restore "$1" .
  local head=$3 index
  if ! has_moved_here "$3" && [ "$(git symbolic-ref -q HEAD)" = "$4" ]; then head=$(tip); fi
  move_head "$4" "$head"
  index=$(git write-tree 2>/dev/null || echo "$2")
  [ "$index" = "$2" ] || index=$(changes "$index" "$2" | onto "$index")
  git read-tree --reset "$index"
}

# BASE THEIRS: bring those changes into the files, or else print the files that conflict.
merge_in() {
  local now ours theirs
  now=$(files)
  ours=$now
  [ ! -s "$own/longrein/setup" ] || ours=$(work)
  ours=$(sealed "$ours" "$1")
  theirs=$(sealed "$2" "$1")
  if git merge-tree --write-tree --name-only --no-messages "$ours" "$theirs" > "$t.merged"; then
    changes "$ours" "$(cat "$t.merged")" | change "$now"
  else
    [ $? = 1 ] && tail -n +2 "$t.merged" | grep .
  fi
}
`;
