package std

import (
	"fmt"
	"strings"

	"runvil/packs"
)

// maxBodyBytes caps the output of ListDir, Grep and Glob.
const maxBodyBytes = 15000

// body collects lines up to maxBodyBytes. Each costs its bytes and a line end.
type body struct {
	lines []string
	size  int
	// cut is set once a line did not fit. No later line is taken.
	cut bool
}

// add reports whether line was taken.
func (b *body) add(line string) bool {
	if b.cut = b.cut || b.size+len(line)+1 > maxBodyBytes; !b.cut {
		b.lines = append(b.lines, line)
		b.size += len(line) + 1
	}
	return !b.cut
}

func (b *body) String() string { return strings.Join(b.lines, "\n") }

// withNotices puts the notices that are not empty after text and an empty line.
func withNotices(text string, notices ...string) string {
	separator := "\n\n"
	for _, notice := range notices {
		if notice != "" {
			text += separator + notice
			separator = "\n"
		}
	}
	return text
}

// plural picks the word that goes with count.
func plural(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return many
}

func confirm(format string, args ...any) (packs.Output, error) {
	return packs.Output{Text: fmt.Sprintf(format, args...), Trusted: true}, nil
}
