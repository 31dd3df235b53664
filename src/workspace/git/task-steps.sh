# The shell functions for the tasks of a queue. They are loaded after steps.sh and worktree-steps.sh, and use their
# functions. A task's worktree always has a detached HEAD, so the user can check its branch out at any time.

# Print the branch's commit, or the second argument if the branch is gone.
tip_of() { git rev-parse -q --verify "refs/heads/$1^{commit}" || echo "$2"; }

# join_branches BRANCH COMMIT...: print a commit that has all of those branches. If they conflict, print "conflict" and
# the files.
join_branches() {
  local joined next tree
  joined=$(tip_of "$1" "$2")
  while shift 2 && [ $# != 0 ]; do
    next=$(tip_of "$1" "$2")
    if git merge-base --is-ancestor "$joined" "$next"; then joined=$next; fi
    if git merge-base --is-ancestor "$next" "$joined"; then continue; fi
    tree=$(git merge-tree --write-tree --name-only --no-messages "$joined" "$next") ||
      { [ $? = 1 ] && echo conflict && tail -n +2 <<< "$tree"; return; }
    joined=$($(committer) commit-tree "$tree" -p "$joined" -p "$next" -m "Merge branch '$1'")
  done
  echo "$joined"
}

committer() { if git config user.email > /dev/null; then echo git; else echo git_as_longrein; fi; }

# A sandbox hides the other tasks' worktrees, so without the lock a "git worktree prune" there would drop them. The
# directory for refs must exist before a sandbox can open it to a task's subagents.
lock_worktree() {
  echo 'a task of a Longrein queue works here' > "$git_dir/locked"
  mkdir -p "$git_dir/../../refs/longrein" 2>/dev/null || true
}

# reset_worktree COMMIT DEPENDENCY...: make the worktree like a new one at that commit, apart from what was copied into
# it. The ignore rules for those copies are on stdin.
reset_worktree() {
  local commit=$1 rules rule spared=()
  shift
  rules=$(cat)
  cd "$top"
  find "$git_dir" -mindepth 1 -maxdepth 1 ! -name HEAD ! -name index ! -name gitdir ! -name commondir ! -name locked \
    ! -name config.worktree ! -name info ! -name reftable ! -name refs -exec rm -rf {} +
  clear_index_flags
  git checkout -q --force --detach "$commit"
  while IFS= read -r rule; do [ -z "$rule" ] || spared+=(-e "$rule"); done <<< "$rules"
  git clean -ffdxq ${spared[@]+"${spared[@]}"}
  if [ -n "$rules" ]; then note_copied "$@" <<< "$rules"; else init_notes; fi
}

# carry_over COMMIT: bring in the work of an earlier run of the task, and print the files that it changes.
carry_over() {
  local from
  from=$(head_commit)
  git checkout -q --detach "$1" 2>/dev/null || git checkout -q --force --detach "$1"
  follow_submodules
  git diff-tree -r -z --no-renames --relative --name-only "$from" "$1" | base64
}

follow_submodules() {
  local commit path
  submodules > "$scratch.submodules"
  while read -r commit path; do
    [ -e "$top/$path/.git" ] || continue
    ( enter_submodule "$path"
      [ -n "$notes" ] && [ "$(head_commit)" != "$commit" ] || exit 0
      git -c protocol.file.allow=always fetch -q --no-tags --no-recurse-submodules --update-shallow "$(< "$notes/source")" "$commit"
      git checkout -q --force --detach "$commit"
      follow_submodules ) < /dev/null
  done < "$scratch.submodules"
}

# save_task BRANCH MESSAGE BASE LAST: commit the work like commit_to_branch. LAST is the commit at which Longrein left
# or found the branch. If the user has moved the branch since, or has it checked out, the work goes to BRANCH.2 or a
# later one. Unless nothing has changed since BASE, the last line is "saved NUMBER COMMIT FILES ADDED DELETED".
save_task() {
  local before head number=1 ref=refs/heads/$1 tip checkout
  # No process works here now, so a lock is one that a killed git has left.
  rm -f "$git_dir"/*.lock "$git_dir/../../$ref.lock"
  before=$(head_commit)
  # An earlier commit of unfinished work is replaced.
  if [ "$before" != "$3" ] && [[ $(git log -1 --no-show-signature --format=%s) == 'Unfinished: '* ]]; then git reset -q --soft HEAD^; fi
  commit_written "$1" "$2"
  # If the model has committed all its work itself, an empty commit carries the message. Its last line names the run.
  head=$(head_commit)
  if [[ $head != "$3" && $head != "$4" && $(git log -1 --no-show-signature --format=%B) != *"${2##*$'\n'}" ]]; then
    $(committer) commit --quiet --no-verify --allow-empty --cleanup=whitespace --message "$2" > /dev/null
  fi
  head=$(head_commit)
  [ "$head" != "$3" ] || [ -n "$4" ] || return 0
  while read -r tip checkout <<< "$(git for-each-ref --format='%(objectname) %(worktreepath)' "$ref")"; [ "$tip" != "$head" ]; do
    if [ -z "$checkout" ] && [[ -z $tip || $tip == "$4" || $tip == "$before" ]]; then
      $(committer) update-ref -m Longrein "$ref" "$head" "$tip"
      break
    fi
    ref=refs/heads/$1.$((++number))
  done
  git diff-tree -r -M --numstat "$3" "$head" |
    awk -v saved="saved $number $head" '{ added += $1; deleted += $2 } END { print saved, NR, added + 0, deleted + 0 }'
}

# Print "whole" if no commit, tree or file is missing from the repository's history.
check_history() { ! git rev-list --quiet --objects --all 2>/dev/null || echo whole; }
