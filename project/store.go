package project

import (
	"path/filepath"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/store"
)

// OpenStore opens the store of the project that dir lies in, even if its config cannot be read.
func OpenStore(dir string) (*store.Store, error) {
	path, err := configs.Find(dir)
	if err != nil {
		return nil, err
	}
	return store.Open(filepath.Join(filepath.Dir(path), StateDir))
}
