package vfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

const systemIgnoresCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// Dir is a Backend over a real directory. It follows links that stay inside
// the directory and refuses all others.
type Dir struct{ root string }

var _ Writer = (*Dir)(nil)

// NewDir returns the tree under the directory root. It does no I/O.
func NewDir(root string) *Dir {
	if absolute, err := filepath.Abs(root); err == nil {
		root = absolute
	}
	return &Dir{root: root}
}

// reading is within for a use that changes nothing. Most paths need no links
// resolved, which costs more than the read, so it first tries the path as it is.
func (d *Dir) reading(path string, followFinal bool, use func(root *os.Root, name string) error) error {
	if root, err := os.OpenRoot(d.root); err == nil {
		err = use(root, filepath.Join(".", path))
		_ = root.Close() // a directory handle has nothing to flush
		if err == nil {
			return nil
		}
	}
	return d.within(path, followFinal, use)
}

// within resolves the links in path and calls use with the result. The os.Root
// holds even against a link that is swapped in after that.
func (d *Dir) within(path string, followFinal bool, use func(root *os.Root, name string) error) error {
	base, err := filepath.EvalSymlinks(d.root)
	if err != nil {
		return systemError(path, err)
	}
	name, err := resolveLinks(base, path, followFinal)
	if err != nil {
		return systemError(path, err)
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return systemError(path, err)
	}
	defer root.Close() //nolint:errcheck // a directory handle has nothing to flush
	return systemError(path, use(root, name))
}

// resolveLinks returns path relative to base, free of links up to its first
// missing segment.
func resolveLinks(base, path string, followFinal bool) (string, error) {
	name := "."
	segments := strings.Split(path[1:], "/")
	for i, segment := range segments {
		name = filepath.Join(name, segment)
		if i == len(segments)-1 && !followFinal {
			break
		}
		info, err := os.Lstat(filepath.Join(base, name))
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue // the operation itself reports what is wrong
		}
		resolved, err := filepath.EvalSymlinks(filepath.Join(base, name))
		if err == nil {
			name, err = filepath.Rel(base, resolved)
		}
		if err != nil || !filepath.IsLocal(name) {
			return "", &Error{Reason: OutsideRoot, Path: path}
		}
	}
	return name, nil
}

// Stat implements Backend.
func (d *Dir) Stat(_ context.Context, path string) (info Info, err error) {
	err = d.reading(path, false, func(root *os.Root, name string) error {
		found, err := root.Lstat(name)
		if err == nil {
			info = infoOf(found)
		}
		return err
	})
	return info, err
}

// List implements Backend.
func (d *Dir) List(_ context.Context, dir string) iter.Seq2[Entry, error] {
	var entries []Entry
	err := d.reading(dir, true, func(root *os.Root, name string) (err error) {
		entries, err = readDir(root.FS(), filepath.ToSlash(name), dir)
		return err
	})
	return listingOf(entries, err)
}

// Read implements Backend.
func (d *Dir) Read(_ context.Context, path string, r Range) (string, error) {
	var contents []byte
	err := d.reading(path, true, func(root *os.Root, name string) error {
		info, err := regularFile(root.FS(), name, path)
		if err != nil {
			return err
		}
		// Without O_NONBLOCK, a pipe that took the file's place would hang the open.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // it was only read
		length := max(info.Size()-r.Offset, 0)
		if r.Length > 0 {
			length = min(length, r.Length)
		}
		contents = make([]byte, length)
		n, err := file.ReadAt(contents, r.Offset)
		if contents = contents[:n]; errors.Is(err, io.EOF) {
			return nil // The file has shrunk.
		}
		return err
	})
	return unsafe.String(unsafe.SliceData(contents), len(contents)), err // Nothing else has the bytes.
}

// Write implements Writer. It writes a temporary file and renames it.
func (d *Dir) Write(ctx context.Context, path, contents string) error {
	for dir := range ancestors(path) {
		if info, err := d.Stat(ctx, dir); err == nil && info.Type == File {
			return &Error{Reason: NotADirectory, Path: dir}
		}
	}
	return d.within(path, true, func(root *os.Root, name string) error {
		mode := fs.FileMode(0o666)
		if info, err := regularFile(root.FS(), name, path); err == nil {
			mode = info.Mode().Perm()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		temporary := filepath.Join(filepath.Dir(name), ".runvil-"+rand.Text())
		err := root.WriteFile(temporary, []byte(contents), mode)
		if err == nil {
			err = root.Rename(temporary, name)
		}
		if err != nil {
			_ = root.Remove(temporary) // the write's own error is the one to report
		}
		return err
	})
}

// Append implements Writer. It rewrites the file, so that a failure leaves it whole.
func (d *Dir) Append(ctx context.Context, path, contents string) error {
	old, err := d.Read(ctx, path, Range{})
	if err != nil && ReasonOf(err) != NotFound {
		return err
	}
	return d.Write(ctx, path, old+contents)
}

// Remove implements Writer.
func (d *Dir) Remove(_ context.Context, path string) error {
	if path == "/" {
		return &Error{Reason: RootProtected, Path: path}
	}
	err := d.within(path, false, (*os.Root).Remove)
	if ReasonOf(err) == NotFound {
		return nil
	}
	return err
}
