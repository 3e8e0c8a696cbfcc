# Include in .gitlab-ci.yml, and add a pipeline schedule on the default branch.
# Set the CI/CD variable PROMPTOPT_SOURCE to the git URL of promptopt's source, and
# PROMPTOPT_REF to a tag or a whole commit hash, since that code gets your keys.
# Set these as masked CI/CD variables:
#   OPENAI_API_KEY
#   GITLAB_TOKEN            protected; a Developer's token with the api and
#                           write_repository scopes. CI_JOB_TOKEN cannot open a request.
#   PROMPTOPT_WEBHOOK_URL   protected; optional

.promptopt:
  image: golang:1.26
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    - src=$(mktemp -d)
    - git init --quiet "$src"
    - git -C "$src" fetch --depth 1 -- "${PROMPTOPT_SOURCE:?}" "${PROMPTOPT_REF:-HEAD}"
    - git -C "$src" checkout --quiet FETCH_HEAD
    - go -C "$src" install ./cmd/promptopt
  # Each branch has a store of its own. With several runners, the cache must be a shared one.
  cache:
    key: promptopt-$CI_COMMIT_REF_SLUG
    paths: [.promptopt/]
    when: always

promptopt-nightly:
  extends: .promptopt
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: promptopt-nightly
  timeout: 3h # keep it above budget.time
  script:
    - promptopt nightly --markdown night.md
  artifacts:
    when: always
    paths: [night.md]

promptopt-check:
  extends: .promptopt
  rules:
    # A fork's request that a member runs in this project would get the model's key.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  interruptible: true
  script:
    - promptopt check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --markdown check.md --junit check.xml
  artifacts:
    when: always
    paths: [check.md]
    reports:
      junit: check.xml
