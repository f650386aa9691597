package prompt

import (
	"errors"
	"strings"
	"testing"
)

// header takes lines 1 to 4, so a body starts on line 5.
const header = "---\nname: p\ndescription: d\n---\n"

// md lets a Go raw string hold backticks, written as ´.
func md(s string) string { return strings.ReplaceAll(s, "´", "`") }

// compileUnlessBad stands for a compiler that refuses the word BAD.
func compileUnlessBad(_ string, b *Block) error {
	if strings.Contains(b.Source, "BAD") {
		return errors.New("unexpected BAD")
	}
	return nil
}

func mustParse(t *testing.T, source string) *Prompt {
	t.Helper()
	p, err := Parse(md(source), compileUnlessBad)
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	return p
}

// fault is a text with the error that it must give. The message must hold each of names.
type fault struct {
	text         string
	kind         string
	line, column int
	names        []string
}

func (f fault) check(t *testing.T, source string) *Error {
	t.Helper()
	_, err := Parse(md(source), compileUnlessBad)
	var got *Error
	if !errors.As(err, &got) {
		t.Fatalf("%q: got %v, want a %s error", f.text, err, f.kind)
	}
	if got.Kind != f.kind || got.Line != f.line || got.Column != f.column {
		t.Errorf("%q: got %s %v, want %s at %d:%d", f.text, got.Kind, got, f.kind, f.line, f.column)
	}
	for _, name := range f.names {
		if !strings.Contains(got.Message, md(name)) {
			t.Errorf("%q: %q does not name %q", f.text, got.Message, name)
		}
	}
	return got
}

func names(s ...string) []string { return s }
