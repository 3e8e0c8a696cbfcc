version: 2

project_name: promptopt

builds:
  - main: ./cmd/promptopt
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    # Go itself stamps the version, from the tag or else the commit.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README*, CHANGELOG*, docs]

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written for users, and commit subjects are not.
changelog:
  disable: true
