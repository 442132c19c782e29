module github.com/assaybot/assay/e2e

go 1.26.0

require github.com/assaybot/assay v0.0.0

replace github.com/assaybot/assay => ../
