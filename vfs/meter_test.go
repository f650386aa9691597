package vfs_test

import (
	"runvil/vfs"
)

// meter counts what a Table is asked to do.
type meter struct {
	vfs.MapTable
	read, written, scans int
}

func newMeter() *meter { return &meter{MapTable: vfs.MapTable{}} }

func (m *meter) Get(name string) (string, bool) {
	m.read += len(name) + m.Size(name)
	return m.MapTable.Get(name)
}

func (m *meter) Put(name, data string) {
	m.written += len(name) + len(data)
	m.MapTable.Put(name, data)
}

func (m *meter) Append(name, data string) {
	m.written += len(name) + len(data)
	m.MapTable.Append(name, data)
}

func (m *meter) Names(prefix string) []string {
	m.scans++
	return m.MapTable.Names(prefix)
}

func (m *meter) held() (bytes int) {
	for name, data := range m.MapTable {
		bytes += len(name) + len(data)
	}
	return bytes
}
