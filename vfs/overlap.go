package vfs

import (
	"iter"
	"strings"
)

// A claim is one of these letters, then a canonical path or a pattern.
const (
	readClaim    = "r"
	listClaim    = "l"
	patternClaim = "g"
	writeClaim   = "w"
	// parentClaim is held on each ancestor of a written path.
	parentClaim = "a"
)

// acquire checks an access by accessor and records it. If the access conflicts,
// it records nothing and returns the claim in the way.
func (c *Claims) acquire(accessor string, op Op, path string) (blocker string) {
	line := c.lineage(accessor)
	if len(line) == 0 {
		return ""
	}
	kind := claimKind(op)
	for claim := range c.overlaps(kind, path) {
		if !c.ordered(claim, line) {
			return claim
		}
	}
	c.record(line[0], kind, path)
	return ""
}

func claimKind(op Op) string {
	switch {
	case op.IsChange():
		return writeClaim
	case op == OpList:
		return listClaim
	case op == OpGlob:
		return patternClaim
	}
	return readClaim
}

// overlaps yields the claims that an access must be ordered after.
func (c *Claims) overlaps(kind, path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		switch kind {
		case readClaim:
			_ = yield(writeClaim+path) && yield(parentClaim+path)
		case listClaim:
			yield(parentClaim + path)
		case patternClaim:
			c.overlapsOfGlob(path, yield)
		case writeClaim:
			c.overlapsOfWrite(path, yield)
		}
	}
}

func (c *Claims) overlapsOfWrite(path string, yield func(string) bool) {
	if !yield(writeClaim+path) || !yield(parentClaim+path) || !yield(readClaim+path) {
		return
	}
	for dir := range ancestors(path) {
		if !yield(writeClaim+dir) || !yield(readClaim+dir) || !yield(listClaim+dir) {
			return
		}
	}
	if !c.table.Has(prefixesKey) {
		return
	}
	for end := 1; end <= len(path); end++ {
		for pattern := range items(c.table, patternsKey+path[:end]) {
			if compilePattern(pattern).matchOrAbove(path) && !yield(patternClaim+pattern) {
				return
			}
		}
	}
}

func (c *Claims) overlapsOfGlob(pattern string, yield func(string) bool) {
	// A glob that comes second overlaps any write below its base or below an
	// ancestor of that. The outermost of those covers the rest.
	literal := literalPrefix(pattern)
	top, _, nested := strings.Cut(literal[1:], "/")
	if !yield(parentClaim+"/"+top) || nested {
		return
	}
	if literal == pattern {
		yield(writeClaim + pattern)
		return
	}
	compiled := compilePattern(pattern)
	for written := range items(c.table, writtenKey) {
		if compiled.matchOrAbove(written) && !yield(writeClaim+written) {
			return
		}
	}
}

func literalPrefix(pattern string) string {
	literal, _, _ := strings.Cut(pattern, "*")
	return literal
}

func (c *Claims) record(who identity, kind, path string) {
	if path == "/" || (kind == readClaim || kind == listClaim) && c.hasListedAbove(who, path) {
		return
	}
	first := c.take(kind+path, who, who.name)
	switch {
	case kind == writeClaim:
		if first {
			c.table.Append(writtenKey, item(path))
		}
		for dir := range ancestors(path) {
			c.take(parentClaim+dir, who, who.name)
		}
	case kind == patternClaim && first:
		prefix := literalPrefix(path)
		if !c.table.Has(patternsKey + prefix) {
			c.table.Append(prefixesKey, item(prefix))
		}
		c.table.Append(patternsKey+prefix, item(path))
	}
}

// hasListedAbove reports whether who has listed an ancestor of path since its
// last fork. That claim overlaps every write that a read or a list of path
// would, so a search of a whole tree records one claim and not one for each file.
func (c *Claims) hasListedAbove(who identity, path string) bool {
	for dir := range ancestors(path) {
		if h, held := c.holdOf(listClaim+dir, who.name); held && h.clock == who.clock {
			return true
		}
	}
	return false
}

// accessWord is how a conflict's message names the kind of a claim.
func accessWord(claim string) string {
	if strings.HasPrefix(claim, writeClaim) || strings.HasPrefix(claim, parentClaim) {
		return "write"
	}
	return "read"
}
