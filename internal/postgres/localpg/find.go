package localpg

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// installations are where packages put the server's programs when they leave them off PATH.
var installations = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/Library/PostgreSQL/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

var majorVersion = regexp.MustCompile(`\d+`)

// BinDir returns the directory of the PostgreSQL server on PATH, or else of the newest one installed.
func BinDir() (string, error) {
	if program, err := exec.LookPath("postgres"); err == nil {
		if program, err = filepath.EvalSymlinks(program); err == nil {
			return filepath.Abs(filepath.Dir(program))
		}
	}
	var newest string
	newestVersion := -1
	for _, pattern := range installations {
		dirs, _ := filepath.Glob(pattern) // The patterns are well formed.
		for _, dir := range dirs {
			version, _ := strconv.Atoi(majorVersion.FindString(dir)) // A path with no version comes last.
			if _, err := exec.LookPath(filepath.Join(dir, "postgres")); err == nil && version > newestVersion {
				newest = dir
				newestVersion = version
			}
		}
	}
	if newest == "" {
		return "", errors.New("no PostgreSQL server programs found: " +
			"install PostgreSQL 15 or later, or put the directory that holds `postgres` and `initdb` on PATH")
	}
	return newest, nil
}
