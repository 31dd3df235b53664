# The shell functions for worktrees and their submodules. They are loaded after steps.sh, and use its functions.
#
# Each worktree that Longrein makes, and each submodule in it, has these notes in $notes, which is the directory
# "longrein" in its git directory:
#   copied            ignore rules for what was copied from the checkout, which must never be committed
#   dependencies      the paths of those copies that hold dependencies
#   ignored-at-start  the user's own ignore rules, which are in no commit
#   before-setup      the tree of the files before --setup, while that runs
#   setup             the changes that would undo what --setup wrote
#   ready             touched when the copying and the setup are over
#   source, start     for a submodule: the git directory that it was made from, and its first commit here

has_submodules() { [ -f "$top/.gitmodules" ]; }

# A snapshot holds only the commit of a submodule, so a worktree would lack what is uncommitted there.
allows_worktrees() {
  local uncommitted
  ! git check-ignore -q . && git rev-parse --show-toplevel || return 1
  has_submodules || return 0
  uncommitted=$(git -C "$top" submodule --quiet foreach --recursive 'git status --porcelain') && [ -z "$uncommitted" ]
}

# Print "COMMIT PATH" for each submodule, with the path from the top directory.
submodules() {
  has_submodules || return 0
  git -C "$top" ls-files -z -s | tr '\0' '\n' | awk -F'\t' '/^160000/ { split($1, entry, " "); print entry[2], $2 }'
}

init_notes() {
  notes=$git_dir/longrein
  mkdir -p "$notes"
  [ -f "$notes/ignored-at-start" ] ||
    { echo '.longrein-*'; print_files "$global_ignore_file" "$(git rev-parse --git-path info/exclude)"; } > "$notes/ignored-at-start"
  touch "$notes/copied" "$notes/ready"
}

remove_worktree() {
  git worktree remove --force --force "$1" 2>/dev/null && return
  remove_paths "$1"
  # Git refuses a worktree that it cannot make sense of, and drops its record of one that is gone.
  git worktree remove --force --force "$1" 2>/dev/null || true
}

# Some tools, such as Go, make the directories of their cache read-only.
remove_paths() { rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@" 2>/dev/null || true; rm -rf -- "$@"; }; }

# add_worktree DIRECTORY COMMIT: make the worktree, and print a line of base64 for the repository and for each
# submodule. A line has NUL-separated fields: "ignored", the path, and the entries of "git status" in the original; or
# "missing" and the path of a submodule that could not be checked out.
add_worktree() {
  local from=$top
  remove_worktree "$1"
  git worktree add -q --detach --force --force "$1" "$2" > /dev/null
  list_ignored '' git
  enter_repository "$1"
  init_notes
  add_submodules "$from" ''
}

# list_ignored PATH GIT_COMMAND...: print one "ignored" line of add_worktree.
list_ignored() {
  local path=$1
  shift
  { printf 'ignored\0%s\0' "$path"
    "$@" --no-optional-locks status --porcelain -z --no-renames --ignored=matching --untracked-files=all --ignore-submodules=all
  } | base64 | tr -d '\n'
  echo
}

# add_submodules ORIGINAL PREFIX: check out the submodules, recursively. Git never opens the original's submodule as a
# repository, so no program in its config is run.
add_submodules() {
  local commit path source
  submodules > "$scratch.submodules"
  while read -r commit path; do
    source=$(git rev-parse --resolve-git-dir "$1/$path/.git" 2>/dev/null) || continue
    if (check_out_submodule "$source" "$commit" "$path") < /dev/null >&2; then
      ( enter_submodule "$path"
        init_notes
        echo "$source" > "$notes/source"
        echo "$commit" > "$notes/start"
        list_ignored "$2$path/" git -C "$1/$path" --git-dir="$git_dir" --work-tree="$1/$path"
        add_submodules "$1/$path" "$2$path/" ) < /dev/null
    else
      rm -rf "./$path" && mkdir -p "./$path"
      printf 'missing\0%s' "$2$path" | base64 | tr -d '\n'
      echo
    fi
  done < "$scratch.submodules"
}

# check_out_submodule SOURCE COMMIT PATH: make a repository with that one commit. It borrows the objects of the git
# directory SOURCE only while it packs them.
check_out_submodule() {
  local format
  format=$(git rev-parse --show-object-format) && cd "./$3" && git init -q --template= --object-format="$format" &&
    echo "$1/objects" > .git/objects/info/alternates && echo "$2" > .git/shallow &&
    git checkout -q --detach "$2" && git repack -a -d -q && rm .git/objects/info/alternates
}

# enter_submodule PATH: the path is from the top directory. Call it only in a subshell.
enter_submodule() { scratch=$scratch.sub LEFT_ALONE=; enter_repository "$top/$1"; }

# note_copied DEPENDENCY...: record what was copied from the checkout. Its ignore rules are on stdin.
note_copied() {
  init_notes
  printf '%s\n' "$@" >> "$notes/dependencies"
  tee -a "$notes/copied" >> "$notes/ignored-at-start"
}

# These two enclose --setup, and record what it wrote.
before_setup() {
  local now
  [ -n "$notes" ] && [ ! -f "$notes/before-setup" ] || return 0
  now=$(tree_of_work)
  echo "$now" > "$notes/before-setup"
}

after_setup() {
  local now
  [ -n "$notes" ] || return 0
  git ls-files -z -o --exclude-standard --full-name | tr '\0' '\n' | { grep '/$' || true; } | to_ignore_rules | note_copied
  now=$(tree_of_files)
  diff_trees "$now" "$(< "$notes/before-setup")" > "$notes/setup"
  rm "$notes/before-setup"
}

# submodule_patch PREFIX: print all that has changed in the submodules, as one patch for the top directory.
submodule_patch() {
  local commit path now
  submodules > "$scratch.submodules"
  while read -r commit path; do
    [ -e "$top/$path/.git" ] || continue
    ( enter_submodule "$path"
      [ -z "$notes" ] || commit=$(< "$notes/start")
      now=$(tree_of_files)
      git diff-tree -r -p --binary --no-renames --ignore-submodules --src-prefix="a/$1$path/" --dst-prefix="b/$1$path/" "$commit" "$now"
      submodule_patch "$1$path/" ) < /dev/null
  done < "$scratch.submodules"
}

# take_submodule_changes FILE [DIRECTORY]: write that patch to FILE, if there is one, and apply it in DIRECTORY. It
# prints "applied", or "kept" if the patch is only in FILE.
take_submodule_changes() {
  submodule_patch '' > "$1"
  [ -s "$1" ] || { rm "$1"; return 0; }
  [ $# = 2 ] || { echo kept; return 0; }
  enter_repository "$2"
  if git -C "$top" apply "$1" 2>/dev/null || git -C "$top" apply --reverse --check "$1" 2>/dev/null; then echo applied; else echo kept; fi
}

# commit_to_branch BRANCH SUBJECT: commit all the work. The paths on stdin, in base64, are committed even if an ignore
# rule that the run added matches them. It prints lines of a word and a path, which commit.ts explains.
commit_to_branch() {
  commit_written "$1" "$2"
  git update-ref "refs/heads/$1" HEAD
}

# commit_written BRANCH MESSAGE: like commit_to_branch, but it moves only HEAD, and the branches of submodules.
commit_written() {
  init_notes
  absorb > /dev/null
  ( export GIT_INDEX_FILE=$scratch.written
    base64 --decode | git update-index --add --remove -z --stdin
    remove_matching "$notes/ignored-at-start"
    git write-tree ) > "$scratch.tree"
  cd "$top"
  commit_work "$1" "$2" '' "$(< "$scratch.tree")"
}

# commit_work BRANCH SUBJECT PREFIX [WRITTEN]: commit one repository and its submodules. WRITTEN is a tree of files that
# must not be left out.
commit_work() {
  local tree author=git
  commit_submodules "$1" "$2" "$3"
  git ls-files -c -i --exclude-from="$notes/copied" | sed 's/^/dropped /'
  tree=$(tree_of_work)
  if [ $# = 4 ]; then
    diff_trees "$tree" "$4" | awk '$1 == ":000000"' > "$scratch.unignored"
    awk -F'\t' '{ print "unignored " $2 }' "$scratch.unignored"
    [ ! -s "$scratch.unignored" ] || tree=$(apply_to_tree "$tree" < "$scratch.unignored")
  fi
  clear_index_flags
  git read-tree --reset "$tree"
  [ "$tree" != "$(git rev-parse -q --verify 'HEAD^{tree}')" ] || return 0
  git config user.email > /dev/null || author=git_as_longrein
  $author commit --quiet --no-verify --cleanup=whitespace --message "$2" > /dev/null
}

# commit_submodules BRANCH SUBJECT PREFIX: a branch holds only the id of a submodule's commit, so that commit is also
# fetched into the user's own submodule.
commit_submodules() {
  local commit path
  submodules > "$scratch.submodules"
  while read -r commit path; do
    [ -w "$top/$path/.git" ] || continue
    ( enter_submodule "$path"
      if [ -z "$notes" ]; then
        [ -z "$(git status --porcelain; git rev-list -1 HEAD --not --remotes --tags)" ] || echo "unsaved $3$path"
        exit 0
      fi
      commit_work "$1" "$2" "$3$path/"
      [ "$(head_commit)" != "$(< "$notes/start")" ] || exit 0
      if git --git-dir="$(< "$notes/source")" --work-tree=. -c gc.auto=0 -c maintenance.auto=false fetch -q --no-tags \
        --no-write-fetch-head --no-recurse-submodules "$git_dir" "+HEAD:refs/heads/$1" 2>/dev/null &&
        [ "$(git --git-dir="$(< "$notes/source")" --work-tree=. rev-parse -q --verify "refs/heads/$1")" = "$(head_commit)" ]
      then echo "submodule $3$path"; else echo "unsaved $3$path"; fi ) < /dev/null
    git -C "$top" update-index -- "$path"
  done < "$scratch.submodules"
}
