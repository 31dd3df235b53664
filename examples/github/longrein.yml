# Turns an issue into a checked branch when someone with triage access or more labels it "longrein".
# Copy it to .github/workflows/, and set the secret ANTHROPIC_API_KEY and the variable LONGREIN_PACKAGE,
# which says where npm finds Longrein: a git URL or a tarball. Change "npm ci" and the check to suit the project.
name: Longrein
on:
  issues:
    types: [labeled]
permissions:
  contents: write
jobs:
  solve:
    if: github.event.label.name == 'longrein'
    # On the job, so that another label cannot take the place of a run that waits.
    concurrency: longrein-${{ github.event.issue.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      # The token must not lie in .git, where the model's commands could read it.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      # It is packed first, because npm cannot build a package from a git URL during a global install.
      - name: Install Longrein
        env:
          PACKAGE: ${{ vars.LONGREIN_PACKAGE }}
        run: |
          npm pack --pack-destination "$RUNNER_TEMP" "$PACKAGE"
          npm install --global "$RUNNER_TEMP"/longrein-*.tgz
      - name: Install the sandbox and the project
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm ci
      # The issue's text reaches the run as data on stdin, and is never a part of a script.
      - name: Solve
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TITLE: ${{ github.event.issue.title }}
          BODY: ${{ github.event.issue.body }}
        run: |
          printf 'Resolve this issue: %s\n\n%s' "$TITLE" "$BODY" |
            longrein run - --worktree --verify "npm ci && npm test" --allow-host npm --max-cost 5 --max-time 1h --lessons 0
      # Only after exit 0, which is to say that the check has passed.
      - name: Push
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.issue.number }}
        run: |
          branch=$(longrein show last --json | jq -r .findings.worktree)
          gh auth setup-git
          git push --no-verify origin "$branch:refs/heads/longrein/issue-$NUMBER-$GITHUB_RUN_ID"
      - name: Keep the record
        if: always()
        run: longrein export last --format html > "$RUNNER_TEMP/run.html"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: run
          path: ${{ runner.temp }}/run.html
