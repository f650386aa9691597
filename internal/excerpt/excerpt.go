// Package excerpt cuts a text that could be of any length, for a message or a summary.
package excerpt

import "strings"

// Of returns text, or about its first limit bytes and an ellipsis. It cuts between characters.
func Of(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
