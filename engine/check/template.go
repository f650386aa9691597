package check

import (
	"errors"
	"strings"

	"runvil/engine/internal/placeholder"
)

// checkTemplate reports the first placeholder of the block's prose that cannot be filled.
func (s *site) checkTemplate() {
	unknown := ""
	_, err := placeholder.Render(s.block.Template, func(root string, _ []string) (string, placeholder.Kind) {
		if s.defines(root) {
			return "", ""
		}
		unknown = root
		return "", placeholder.UnknownNamespace
	})
	fault, failed := errors.AsType[*placeholder.Error](err)
	if !failed {
		return
	}
	at := s.templatePosition(fault.Offset)
	if _, isOwn := s.chunk.locals[unknown]; isOwn {
		s.addf(at, "", "a placeholder cannot see the local `%s`; drop `local` on line %d", unknown, s.chunk.locals[unknown])
	} else if unknown != "" {
		s.reportGlobal(unknown, at)
	} else {
		s.addf(at, "", "%s", fault.Message)
	}
}

// templatePosition finds a byte of the block's template, which ends on the last nonblank line
// above the fence.
func (s *site) templatePosition(offset int) position {
	last := s.block.Line - 2
	for strings.TrimSpace(s.lines[last-1]) == "" {
		last--
	}
	rest := s.block.Template[offset:]
	line := last - strings.Count(rest, "\n")
	restOfLine, _, _ := strings.Cut(rest, "\n")
	return position{Line: line, Column: strings.LastIndex(s.lines[line-1], restOfLine) + 1}
}
