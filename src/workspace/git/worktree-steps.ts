// The shell functions for worktrees and their submodules. They build on those of `steps.ts`.
//
// Each worktree of Longrein's, and each submodule in it, has these notes in the folder `longrein` of its git folder:
//   copied            ignore rules for what was copied from the checkout, which no commit may take in
//   dependencies      the paths of those copies that hold dependencies
//   ignored-at-start  the user's own ignore rules, which are in no commit
//   setup             the changes that would undo what --setup wrote
//   ready             touched when the copying and the set-up are over
//   source, start     for a submodule: the git folder that it was made from, and its first commit here

export const WORKTREE_STEPS = String.raw`
has_submodules() { [ -f "$top/.gitmodules" ]; }
# A snapshot holds only the commit of a submodule, so a worktree would lack what is uncommitted there.
allows_worktrees() {
  local uncommitted
  ! git check-ignore -q . && git rev-parse --show-toplevel || return 1
  has_submodules || return 0
  uncommitted=$(git -C "$top" submodule --quiet foreach --recursive 'git status --porcelain') && [ -z "$uncommitted" ]
}
# Lines of COMMIT PATH, from the top folder.
submodules() {
  has_submodules || return 0
  git -C "$top" ls-files -z -s | tr '\0' '\n' | awk -F'\t' '/^160000/ { split($1, entry, " "); print entry[2], $2 }'
}
begin_notes() {
  notes=$own/longrein
  mkdir -p "$notes"
  [ -f "$notes/ignored-at-start" ] ||
    { echo '.longrein-*'; print_files "$users_rules" "$(git rev-parse --git-path info/exclude)"; } > "$notes/ignored-at-start"
  touch "$notes/copied" "$notes/ready"
}

remove_worktree() { git worktree remove --force --force "$1" 2>/dev/null || rm -rf "$1"; }
# TOP COMMIT. It prints, in base64, a line for the repository and for each submodule: "ignored", its path and the
# entries of git's status for the original; or "missing" and the path of a submodule that could not be checked out.
add_worktree() {
  local from=$top
  remove_worktree "$1"
  git worktree add -q --detach --force --force "$1" "$2" > /dev/null
  list_ignored '' git
  enter "$1"
  begin_notes
  add_submodules "$from" ''
}
# PATH GIT...
list_ignored() {
  local path=$1
  shift
  { printf 'ignored\0%s\0' "$path"
    "$@" --no-optional-locks status --porcelain -z --no-renames --ignored=matching --untracked-files=all --ignore-submodules=all
  } | base64 | tr -d '\n'
  echo
}
# FROM PREFIX. Git never opens the original's submodule as a repository, so nothing in its config is run.
add_submodules() {
  local commit path source
  submodules > "$t.submodules"
  while read -r commit path; do
    source=$(git rev-parse --resolve-git-dir "$1/$path/.git" 2>/dev/null) || continue
    if (check_out_submodule "$source" "$commit" "$path") < /dev/null >&2; then
      ( enter_submodule "$path"
        begin_notes
        echo "$source" > "$notes/source"
        echo "$commit" > "$notes/start"
        list_ignored "$2$path/" git -C "$1/$path" --git-dir="$own" --work-tree="$1/$path"
        add_submodules "$1/$path" "$2$path/" ) < /dev/null
    else
      rm -rf "./$path" && mkdir -p "./$path"
      printf 'missing\0%s' "$2$path" | base64 | tr -d '\n'
      echo
    fi
  done < "$t.submodules"
}
# SOURCE COMMIT PATH: a repository with that one commit. It borrows the source's objects only while it packs them.
check_out_submodule() {
  local format
  format=$(git rev-parse --show-object-format) && cd "./$3" && git init -q --template= --object-format="$format" &&
    echo "$1/objects" > .git/objects/info/alternates && echo "$2" > .git/shallow &&
    git checkout -q --detach "$2" && git repack -a -d -q && rm .git/objects/info/alternates
}
# PATH, from the top folder. Only in a subshell.
enter_submodule() { t=$t.sub LEFT_ALONE=; enter "$top/$1"; }
# DEPENDENCY...: the rules are on stdin.
note_copied() { begin_notes; printf '%s\n' "$@" >> "$notes/dependencies"; tee -a "$notes/copied" >> "$notes/ignored-at-start"; }

before_setup() { [ -z "$notes" ] || [ -f "$notes/before-setup" ] || { local now; now=$(work); echo "$now" > "$notes/before-setup"; }; }
after_setup() {
  local now
  [ -n "$notes" ] || return 0
  git ls-files -z -o --exclude-standard --full-name | tr '\0' '\n' | { grep '/$' || true; } | as_rules | note_copied
  now=$(files)
  changes "$now" "$(< "$notes/before-setup")" > "$notes/setup"
  rm "$notes/before-setup"
}

# PREFIX: all that has changed in the submodules, as one patch for the top folder.
submodule_patch() {
  local commit path now
  submodules > "$t.submodules"
  while read -r commit path; do
    [ -e "$top/$path/.git" ] || continue
    ( enter_submodule "$path"
      [ -z "$notes" ] || commit=$(< "$notes/start")
      now=$(files)
      git diff-tree -r -p --binary --no-renames --ignore-submodules --src-prefix="a/$1$path/" --dst-prefix="b/$1$path/" "$commit" "$now"
      submodule_patch "$1$path/" ) < /dev/null
  done < "$t.submodules"
}
# FILE [TO]: keep that patch, if there is one, and apply it in TO. It prints "kept" or "applied".
take_submodule_changes() {
  submodule_patch '' > "$1"
  [ -s "$1" ] || { rm "$1"; return 0; }
  [ $# = 2 ] || { echo kept; return 0; }
  enter "$2"
  if git -C "$top" apply "$1" 2>/dev/null || git -C "$top" apply --reverse --check "$1" 2>/dev/null; then echo applied; else echo kept; fi
}

# BRANCH SUBJECT: commit all the work. The paths on stdin, in base64, go in even if a rule of the run's now ignores them.
# It prints lines of a word and a path, which are explained in commit.ts.
commit_to_branch() {
  begin_notes
  absorb > /dev/null
  ( export GIT_INDEX_FILE=$t.written
    base64 --decode | git update-index --add --remove -z --stdin
    remove_matching "$notes/ignored-at-start"
    git write-tree ) > "$t.tree"
  cd "$top"
  commit_work "$1" "$2" '' "$(< "$t.tree")"
  git update-ref "refs/heads/$1" HEAD
}
# BRANCH SUBJECT PREFIX [WRITTEN]: WRITTEN is a tree of files that must not be missed.
commit_work() {
  local tree author=git
  commit_submodules "$1" "$2" "$3"
  git ls-files -c -i --exclude-from="$notes/copied" | sed 's/^/dropped /'
  tree=$(work)
  if [ $# = 4 ]; then
    changes "$tree" "$4" | awk '$1 == ":000000"' > "$t.unignored"
    awk -F'\t' '{ print "unignored " $2 }' "$t.unignored"
    [ ! -s "$t.unignored" ] || tree=$(onto "$tree" < "$t.unignored")
  fi
  clear_index_flags
  git read-tree --reset "$tree"
  [ "$tree" != "$(git rev-parse -q --verify 'HEAD^{tree}')" ] || return 0
  git config user.email > /dev/null || author=nameless
  $author commit --quiet --no-verify --message "$2" > /dev/null
}
# BRANCH SUBJECT PREFIX. A branch can only name a submodule's commit, so the user's submodule gets that commit too.
commit_submodules() {
  local commit path
  submodules > "$t.submodules"
  while read -r commit path; do
    [ -w "$top/$path/.git" ] || continue
    ( enter_submodule "$path"
      if [ -z "$notes" ]; then
        [ -z "$(git status --porcelain; git rev-list -1 HEAD --not --remotes --tags)" ] || echo "unsaved $3$path"
        exit 0
      fi
      commit_work "$1" "$2" "$3$path/"
      [ "$(tip)" != "$(< "$notes/start")" ] || exit 0
      if git --git-dir="$(< "$notes/source")" --work-tree=. -c gc.auto=0 -c maintenance.auto=false fetch -q --no-tags \
        --no-write-fetch-head --no-recurse-submodules "$own" "+HEAD:refs/heads/$1" 2>/dev/null &&
        [ "$(git --git-dir="$(< "$notes/source")" --work-tree=. rev-parse -q --verify "refs/heads/$1")" = "$(tip)" ]
      then echo "submodule $3$path"; else echo "unsaved $3$path"; fi ) < /dev/null
    git -C "$top" update-index -- "$path"
  done < "$t.submodules"
}
`;
