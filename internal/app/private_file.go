package app

import (
	"errors"
	"os"
	"path/filepath"
)

// WritePrivate writes a file that only its owner can read. It replaces the old one only once the new one is whole.
func WritePrivate(path string, write func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return Usagef("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
