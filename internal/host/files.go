package host

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"runvil/docs"
	"runvil/internal/config"
	"runvil/vfs"
	"runvil/vfss3"
)

// Files builds the mounts and the policy that Start stored with a run.
func (h *Host) Files(_ context.Context, stored []byte) (vfs.Environment, error) {
	t, err := decodeEnvironment(stored)
	if err != nil {
		return vfs.Environment{}, err
	}
	var files vfs.Environment
	if t.Mode != "" && t.Mode != vfs.Agent {
		files.Policy = t.Mode
	}
	for _, path := range slices.Sorted(maps.Keys(t.Mounts)) {
		backend, err := h.backend(t.Mounts[path])
		if err != nil {
			return files, fmt.Errorf("mounting %s: %w", path, err)
		}
		files.Mounts = append(files.Mounts, vfs.Mount{Path: path, Backend: backend})
	}
	return files, nil
}

func (h *Host) backend(source string) (vfs.Backend, error) {
	switch {
	case source == guideSource:
		return vfs.NewFS(docs.LanguageGuide), nil
	case h.isState(source):
		return nil, fmt.Errorf("%s holds the state of runs", source)
	case config.IsS3(source):
		bucket, prefix, err := config.SplitS3(source)
		if err != nil {
			return nil, err
		}
		client, err := h.S3()
		return vfss3.New(client, bucket, prefix, h.s3Cache), err
	case h.StateDir != "" && config.Within(source, h.StateDir):
		return withoutState{files: vfs.NewDir(source), root: source, state: h.StateDir}, nil
	default:
		return vfs.NewDir(source), nil
	}
}
