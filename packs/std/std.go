// Package std is the Pack of file tools made for a model: ListDir, Glob, Grep,
// Read, StrReplace, Delete and Write. They work on the run's store and on every
// mount. Their output is capped and annotated; package files serves scripts
// that need it whole.
package std

import (
	"runvil/packs"
	"runvil/packs/internal/filetool"
	"runvil/packs/internal/params"
)

// New returns the Pack runvil/std.
func New() packs.Pack {
	return filetool.Pack{ID: "std", Tools: []filetool.Tool{
		listDirTool(), globTool(), grepTool(), readTool(), replaceTool(), deleteTool(), writeTool(),
	}}
}

// hiddenName is the one name that the walking tools leave out.
const hiddenName = ".git"

const patternHelp = "Only * (within a name) and ** (any number of directories) are special, and case counts. " +
	"It is matched against the absolute path: from the root if it starts with /, otherwise at any depth."

var changedPath = params.Param{Name: "path", Type: params.String, Required: true, Description: "The file's absolute path."}
