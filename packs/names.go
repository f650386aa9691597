package packs

import "strings"

// The ids of the Packs that the engine makes itself: for a prompt's own tools, and for
// the two through which a model finds and calls the tools that are offered dynamically.
const (
	AdhocPack   = "adhoc"
	DynamicPack = "dynamic"
)

// IsReserved reports whether no installed Pack may have an id.
func IsReserved(id string) bool { return id == AdhocPack || id == DynamicPack }

// PackOf returns the id of the Pack that owns a tool.
func PackOf(toolID string) string {
	id, _, _ := strings.Cut(toolID, "/")
	return id
}

// WireName is what a model calls a tool: the name that it sets, or one made from its id.
func WireName(tool *Tool) string {
	if tool.WireName != "" {
		return tool.WireName
	}
	return strings.ReplaceAll(strings.ReplaceAll(tool.ID, "/", "_"), ".", "_")
}
