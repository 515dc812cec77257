name: starter
infra:
  provider: bicep
  path: infra
services:
  onceward:
    project: .
    dist: dist/app
    language: python
    host: function
    hooks:
      # The package carries the library itself, which Azure's build couldn't install from this machine.
      prepackage:
        posix:
          shell: sh
          run: onceward package dist/app --unzipped
        windows:
          shell: pwsh
          run: onceward package dist/app --unzipped
