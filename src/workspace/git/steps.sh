# The shell functions behind repository.ts. call-step.ts loads them and sets the variables that they read. They run in
# the sandbox, like the model's commands, because a repository's config can name programs for git to run.
#
# - Each function can be run again after a crash, and leaves the user's index alone unless its comment says otherwise.
# - A snapshot, in this file, is a commit of the files as they are, on no branch.
# - Changes pass between functions as the raw lines of "git diff-tree". Git quotes the paths in them, so any name is safe.
# - Starting programs is nearly all that a step costs, so the functions start none where they know the answer.

set -euo pipefail
# The prefix of this shell's temporary files.
scratch=$SCRATCH/git.$$.$RANDOM
trap 'rm -f "$scratch".*' EXIT
[ -n "$DEFAULT_IGNORE_FILE" ] || DEFAULT_IGNORE_FILE=~/.config/git/ignore
# print_files FILE...: print those that exist and can be read.
print_files() { local file; for file; do [ ! -f "$file" ] || [ ! -r "$file" ] || printf '%s\n' "$(< "$file")"; done; }

# enter_repository DIRECTORY: go there, and set $top (the repository's top directory), $git_dir and, in a worktree that
# Longrein made, $notes (see worktree-steps.sh). It also writes the ignore rules that every git command here uses.
enter_repository() {
  cd -P "$1"
  top=$PWD git_dir= notes=
  while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${top%/*}; done
  if [ -f "$top/.git" ]; then read -r _ git_dir < "$top/.git" || true; else git_dir=.git; fi
  [[ $git_dir == /* ]] || git_dir=$top/$git_dir
  [ ! -d "$git_dir/longrein" ] || notes=$git_dir/longrein
  global_ignore_file=$(command git config --path core.excludesFile || echo "$DEFAULT_IGNORE_FILE")
  { printf '%s\n' node_modules .venv __pycache__ .env .env.local '.env.*.local' '.longrein-*'
    print_files "$LEFT_ALONE" "$global_ignore_file" "$git_dir/longrein/copied"; } > "$scratch.ignored"
}

enter_repository "$FOLDER"
# Every git command below runs without the repository's hooks, and with the ignore rules above.
git() {
  command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.quotePath=true -c core.splitIndex=false \
    -c commit.gpgSign=false -c core.excludesFile="$scratch.ignored" "$@"
}

# For commits that need no identity of the user's, or where the user has none.
git_as_longrein() { git -c user.name=Longrein -c user.email=longrein@localhost "$@"; }

# Prints nothing in a repository without commits.
head_commit() { git rev-parse -q --verify HEAD || true; }

# or_empty_tree COMMIT: print it, or the empty tree if it is the empty string.
or_empty_tree() { if [ -n "$1" ]; then echo "$1"; else git hash-object -w -t tree /dev/null; fi; }

# Print the tree of all files that are not ignored. It leaves an index of them in $scratch.files.
tree_of_files() (
  set -e
  index=$(git rev-parse --git-path index)
  if [ -f "$index" ]; then cp -p "$index" "$scratch.files"; else rm -f "$scratch.files"; fi
  export GIT_INDEX_FILE=$scratch.files
  [ -z "$notes" ] || { clear_index_flags; ignore_virtual_environments; }
  git add -A --sparse --ignore-errors . || [ $? = 1 ]
  [ ! -s "$git_dir/longrein/copied" ] || remove_matching "$notes/copied"
  git write-tree
)

# Git does not look at a file that is marked assume-unchanged or skip-worktree, so clear those flags. A sparse checkout
# needs the second one, and keeps it.
clear_index_flags() {
  git ls-files -z -v | tr '\0' '\n' | { grep '^[[:lower:]S]' || true; } > "$scratch.flagged"
  [ -s "$scratch.flagged" ] || return 0
  cut -c3- "$scratch.flagged" | tr '\n' '\0' | git update-index --no-assume-unchanged -z --stdin
  [ "$(git config --bool core.sparseCheckout)" = true ] ||
    cut -c3- "$scratch.flagged" | tr '\n' '\0' | git update-index --no-skip-worktree -z --stdin
}

# Before Python 3.13 a virtual environment does not ignore itself.
ignore_virtual_environments() {
  git -C "$top" ls-files -z -o --exclude-standard -- '*/pyvenv.cfg' | while IFS= read -r -d '' path; do
    path=$(dirname "./$path" | cut -c3-)
    [ ! -L "$top/$path/bin/python" ] && [ ! -x "$top/$path/bin/python" ] || to_ignore_rules <<< "$path"
  done >> "$scratch.ignored"
}

# remove_matching RULES_FILE: take what those ignore rules match out of the index.
remove_matching() { git ls-files -z -c -i --exclude-from="$1" | git update-index --force-remove -z --stdin; }

# Like tree_of_files, but without what --setup wrote in a worktree, unless it has been changed since.
tree_of_work() {
  local now
  now=$(tree_of_files) || return
  [ -s "$git_dir/longrein/setup" ] || { echo "$now"; return; }
  git ls-tree -r --full-tree "$now" | awk -F'\t' '{ split($1, entry, " ") }
    FILENAME == "-" { present[$2] = ":" entry[1] " " entry[3]; next }
    $2 in present ? present[$2] == entry[1] " " entry[3] : entry[1] == ":000000"' - "$notes/setup" | apply_to_tree "$now"
}

# diff_trees FROM TO [PATH...]: print the changes.
diff_trees() {
  local from=$1 to=$2
  shift 2
  [ $# != 0 ] || set -- .
  [ "$from" = "$to" ] || git diff-tree -r --no-renames "$from" "$to" -- "$@"
}

# only_paths_in FILE, except_paths_in FILE: filter the changes on stdin by the paths of the changes in FILE.
only_paths_in() { awk -F'\t' 'FILENAME == ARGV[1] { seen[$2]; next } $2 in seen' "$1" -; }

except_paths_in() { awk -F'\t' 'FILENAME == ARGV[1] { seen[$2]; next } !($2 in seen)' "$1" -; }

# apply_to_tree TREE: print the tree that results from the changes on stdin.
apply_to_tree() (
  set -e
  export GIT_INDEX_FILE=$scratch.onto
  git read-tree "$1"
  awk -F'\t' '{ split($1, entry, " "); print entry[2], entry[4] "\t" $2 }' | git update-index --index-info
  git write-tree
)

# apply_to_files TREE: make the changes on stdin in the working files. TREE must be what tree_of_files has just printed,
# since this uses its index.
apply_to_files() {
  local lines to
  lines=$(cat)
  [ -n "$lines" ] || return 0
  to=$(apply_to_tree "$1" <<< "$lines")
  GIT_INDEX_FILE=$scratch.files git read-tree -m -u "$1" "$to"
}

# commit_snapshot TREE PARENT: print a new commit of TREE. PARENT may be empty.
commit_snapshot() { git_as_longrein commit-tree "$1^{tree}" $([ -z "$2" ] || echo -p "$2") -m 'Files kept by Longrein'; }

# move_head BRANCH COMMIT: an empty BRANCH detaches HEAD, and an empty COMMIT leaves the branch unborn.
move_head() {
  if [ -z "$1" ]; then git update-ref --no-deref HEAD "$2"; return; fi
  [ "$(git symbolic-ref -q HEAD)" = "$1" ] || git symbolic-ref HEAD "$1"
  if [ -z "$2" ]; then
    git update-ref -d "$1"
  elif [ "$(head_commit)" != "$2" ]; then
    git_as_longrein update-ref -m Longrein HEAD "$2"
  fi
}

# Print ignore rules that match exactly the paths on stdin.
to_ignore_rules() { sed 's/[][*?\\ ]/\\&/g; s|^|/|'; }

# Add what git ignores now, and any nested repository, to $LEFT_ALONE. Those paths then stay ignored whatever becomes of
# .gitignore.
pin_ignored_paths() {
  { git ls-files -z -o -i --exclude-standard --directory --full-name
    git ls-files -z -o --exclude-standard --full-name | tr '\0' '\n' | grep '/$' || true; } > "$scratch.found"
  [ -s "$scratch.found" ] || return 0
  tr '\0' '\n' < "$scratch.found" | to_ignore_rules > "$scratch.new"
  cat "$scratch.new" >> "$scratch.ignored"
  touch "$LEFT_ALONE"
  sort -u "$scratch.new" "$LEFT_ALONE" > "$LEFT_ALONE.new"
  mv "$LEFT_ALONE.new" "$LEFT_ALONE"
}

# Turn each untracked nested repository into a plain directory by renaming its .git, and print its path.
absorb() {
  git ls-files -z -o --exclude-standard | while IFS= read -r -d '' path; do
    if [ -d "$path.git" ] && [[ $path == */ ]]; then mv "$path.git" "$path.longrein-git"; echo "$path"; fi
  done
}

# is_installed PATH: whether it is in a virtual environment, or in a directory of dependencies that was copied from the
# checkout. The caller sets $dependencies.
is_installed() {
  local folder=$PWD/$1
  while folder=${folder%/*}; [[ $folder == "$top"/* ]]; do
    [ ! -f "$folder/pyvenv.cfg" ] && [[ $dependencies != *$'\n'"${folder#"$top"/}"$'\n'* ]] || return 0
  done
  return 1
}

# hand_over_ignored DIRECTORY: move this worktree's new ignored files there, and print those that could not be moved.
# Dependencies and caches stay, and so does what the worktree began with.
hand_over_ignored() {
  local since=$git_dir/longrein/ready dependencies
  dependencies=$'\n'$(print_files "$git_dir/longrein/dependencies")$'\n'
  [ -f "$since" ] || since=$top/.git
  git ls-files -z -o -i --exclude-standard --directory | while IFS= read -r -d '' path; do
    case /$path in */node_modules | */node_modules/ | */.venv | */.venv/ | */__pycache__/ | */.*_cache/* | */.longrein-*) continue ;; esac
    [ -e "$path" ] || continue
    find "./$path" \( -name node_modules -o -name __pycache__ -o -name site-packages \) -prune -o ! -type d -cnewer "$since" -print0 | while IFS= read -r -d '' file; do
      ! is_installed "${file#./}" || continue
      if [ -e "$1/$file" ] || ! { mkdir -p "$1/$(dirname "$file")" && mv "$file" "$1/$file"; }; then echo "$file"; fi
    done
  done | sort -u
}

snapshot() { local now; now=$(tree_of_work); commit_snapshot "$now" "$(head_commit)"; }

# keep REF COMMIT: a ref protects a snapshot from git's garbage collection.
keep() { git update-ref "$1" "$2"; }

changed() { git diff-tree -r -z --no-renames --relative --name-status "$1" "$2" -- . | base64; }

changed_since() { local now; now=$(tree_of_work); changed "$1" "$now"; }

text_at() { git cat-file blob "$1:./$2" | base64; }

patch() { git diff-tree -r -p --relative "$1" "$2" -- .; }

recent() { git log -8 --no-show-signature --format='%h %s' --ignore-missing HEAD --; }

# Print the path of HEAD's reflog, and then every lock file in the git directory.
own_files() {
  git rev-parse --path-format=absolute --git-path logs/HEAD
  find "$(git rev-parse --path-format=absolute --git-common-dir)" -name objects -prune -o -name '*.lock' -print
}

# mark REF: keep a snapshot on REF, and print it, the index's tree, HEAD's commit and HEAD's branch. Where nothing is
# uncommitted, the snapshot is HEAD's own commit.
mark() {
  local index head now files
  pin_ignored_paths
  index=$(git write-tree)
  head=$(head_commit)
  now=$(tree_of_files)
  if [ -n "$head" ] && [ "$now" = "$(git rev-parse "$head^{tree}")" ]; then
    files=$head
  else
    files=$(commit_snapshot "$now" "$head")
  fi
  keep "$1" "$files"
  printf '%s\n' "$files" "$index" "$head" "$(git symbolic-ref -q HEAD)"
}

# amend BASE FROM TO [PATH...]: print a snapshot like BASE, with the changes between FROM and TO.
amend() {
  local base=$1 from=$2 tree
  shift 2
  tree=$(diff_trees "$(or_empty_tree "$from")" "$@" | apply_to_tree "$base")
  commit_snapshot "$tree" "$base"
}

# restore SNAPSHOT PATH...: make those paths what they are in SNAPSHOT.
restore() {
  local from=$1 now
  shift
  now=$(tree_of_files)
  diff_trees "$now" "$from" "$@" | apply_to_files "$now"
}

# rescue BASE HEAD: restore the changes that were uncommitted at the snapshot BASE and have been discarded since.
rescue() {
  local head now
  head=$(or_empty_tree "$2")
  now=$(tree_of_files)
  diff_trees "$head" "$1" > "$scratch.dirty"
  diff_trees "$head" "$now" > "$scratch.still"
  diff_trees "$now" "$1" | only_paths_in "$scratch.dirty" | except_paths_in "$scratch.still" | awk '$2 != "000000"' | apply_to_files "$now"
}

# commit BASE INDEX HEAD BRANCH REF PATH...: commit what has changed since the snapshot BASE, and the PATHs, with the
# message on stdin. It updates the user's index, in which what was staged stays staged. If the commit includes changes
# that were uncommitted at BASE, it keeps BASE on REF and prints REF.
commit() {
  local base=$1 index=$2 head=$3 branch=$4 ref=$5 parent before after now old tree
  shift 5
  parent=$(head_commit)
  # The model's own commits stay, unless it has moved HEAD off the history of the mark.
  [ -z "$head" ] || [ "$head" = "$parent" ] || git merge-base --is-ancestor "$head" "$parent" 2>/dev/null || parent=$head
  before=$(or_empty_tree "$head")
  after=$(or_empty_tree "$parent")
  now=$(tree_of_files)
  diff_trees "$base" "$now" > "$scratch.work"
  if [ "$base" = "$after" ]; then
    tree=$(apply_to_tree "$after" < "$scratch.work")
  else
    { cat "$scratch.work"; diff_trees "$after" "$now" "$@"; diff_trees "$before" "$after"; [ -n "$head" ] || diff_trees "$before" "$now"; } > "$scratch.wanted"
    tree=$(diff_trees "$after" "$now" | only_paths_in "$scratch.wanted" | apply_to_tree "$after")
  fi
  old=$(git rev-parse "$after^{tree}")
  if [ "$tree" != "$old" ]; then
    author=git
    git -c user.useConfigOnly=true var GIT_COMMITTER_IDENT > /dev/null 2>&1 || author=git_as_longrein
    parent=$($author commit-tree "$tree" $([ -z "$parent" ] || echo -p "$parent") -F -)
  fi
  if [ "$base" != "$before" ]; then
    diff_trees "$before" "$base" "$@" > "$scratch.own"
    [ -z "$(diff_trees "$before" "$base" | only_paths_in "$scratch.work" | except_paths_in "$scratch.own")" ] || { keep "$ref" "$base"; echo "$ref"; }
  fi
  move_head "$branch" "$parent"
  if [ "$before" != "$after" ] || [ "$index" != "$old" ]; then tree=$(diff_trees "$before" "$tree" | apply_to_tree "$index"); fi
  git read-tree --reset "$tree"
}

# set_aside BASE REF [HEAD]: save what has changed since BASE, and any commit since HEAD, on REF, unless REF exists
# already. It prints REF, or nothing if there was nothing to save.
set_aside() {
  local now
  if ! git show-ref -q --verify "$2"; then
    now=$(tree_of_work)
    [ -n "$(diff_trees "$1" "$now")" ] || { [ $# = 3 ] && has_moved_here "$3"; } || return 0
    now=$(git_as_longrein commit-tree "$now" -p "$1" $([ -z "$(head_commit)" ] || echo -p HEAD) -m 'Work set aside by Longrein')
    keep "$2" "$now"
  fi
  echo "$2"
}

# has_moved_here COMMIT: whether HEAD has left COMMIT, other than by new commits that only touch other directories.
has_moved_here() {
  [ "$(head_commit)" != "$1" ] && ! { git merge-base --is-ancestor "$1" HEAD 2>/dev/null && [ -z "$(git rev-list "$1..HEAD" -- .)" ]; }
}

# go_back BASE INDEX HEAD BRANCH: restore the files, the user's index and HEAD to a mark. The .gitignore files are
# restored first, so that files which the model has made ignored are removed too.
go_back() {
  restore "$1" ':(glob)**/.gitignore'
  restore "$1" .
  local head=$3 index
  if ! has_moved_here "$3" && [ "$(git symbolic-ref -q HEAD)" = "$4" ]; then head=$(head_commit); fi
  move_head "$4" "$head"
  index=$(git write-tree 2>/dev/null || echo "$2")
  [ "$index" = "$2" ] || index=$(diff_trees "$index" "$2" | apply_to_tree "$index")
  git read-tree --reset "$index"
}

# merge_in BASE THEIRS: merge the changes between them into the files. On a conflict, change nothing and print the files
# that conflict.
merge_in() {
  local now ours theirs
  now=$(tree_of_files)
  ours=$now
  [ ! -s "$git_dir/longrein/setup" ] || ours=$(tree_of_work)
  ours=$(commit_snapshot "$ours" "$1")
  theirs=$(commit_snapshot "$2" "$1")
  if git merge-tree --write-tree --name-only --no-messages "$ours" "$theirs" > "$scratch.merged"; then
    diff_trees "$ours" "$(cat "$scratch.merged")" | apply_to_files "$now"
  else
    [ $? = 1 ] && tail -n +2 "$scratch.merged" | grep .
  fi
}
