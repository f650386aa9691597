package lualib_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"

	"runvil/engine/internal/lualib"
	"runvil/engine/internal/luaref"
	"runvil/engine/internal/luavm"
	"runvil/internal/expect"
)

var globals = luavm.DefineGlobals("lualib_test", map[string]any{
	"string": lualib.String,
	"table":  lualib.Table,
	"math":   lualib.Math,
	"utf8":   lualib.UTF8,
	"pause":  luavm.Builtin("lualib_test.pause", func(s *luavm.State) int { s.Suspend(); return 0 }),
	"notify": luavm.Builtin("lualib_test.notify", func(s *luavm.State) int {
		if listener, ok := s.Host().(func()); ok {
			listener()
		}
		return 0
	}),
	"object": luavm.SharedUserdata("lualib_test.object", luavm.SharedTable("lualib_test.meta", map[string]luavm.Value{
		"__metatable": lua.LFalse,
		"__tostring":  luavm.Builtin("lualib_test.text", func(s *luavm.State) int { s.Push(lua.LString("object")); return 1 }),
	})),
})

const defaultMemory = 64 << 20

// run runs source within the limits of options. At each pause() it saves the state and goes on in a restored one.
func run(t *testing.T, options luavm.Options, source string) luavm.Outcome {
	t.Helper()
	chunk, err := luavm.Compile(1, luaref.ChunkName, 1, source)
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	options.Globals, options.Strings = globals, lualib.String
	options.Chunk = func(int) (*luavm.Chunk, error) { return chunk, nil }
	if options.MemoryLimit == 0 {
		options.MemoryLimit = defaultMemory
	}
	s := luavm.New(options)
	outcome := s.Call(s.Load(chunk, nil))
	for outcome.Status == luavm.Suspended {
		saved, err := s.Save(nil)
		expect.OK(t, err)
		if s, err = luavm.Restore(options, saved); err != nil {
			t.Fatal(err)
		}
		outcome = s.Resume()
	}
	return outcome
}

// resultOf puts an outcome in the form that the reference Lua's results have.
func resultOf(outcome luavm.Outcome) luaref.Result {
	switch {
	case outcome.Status == luavm.Aborted:
		return luaref.Result{Output: outcome.Abort.Error(), Failed: true}
	case outcome.Status == luavm.Raised:
		return luaref.Result{Output: outcome.Error.Value.String(), Failed: true}
	case len(outcome.Values) == 0:
		return luaref.Result{Output: "nil"}
	}
	return luaref.Result{Output: outcome.Values[0].String()}
}

func readScript(t *testing.T, path string) string {
	t.Helper()
	source, err := os.ReadFile(path)
	expect.OK(t, err)
	return string(source)
}

// withChecks puts the functions of testdata/checks.lua after source, so that an error gives source's own line.
func withChecks(t *testing.T, source string) string {
	t.Helper()
	return "local function main(show, same, raises) " + source + "\nend\nreturn main((function()\n" +
		readScript(t, "testdata/checks.lua") + "end)())"
}

// eachScript runs a subtest for each script in a folder of testdata.
func eachScript(t *testing.T, folder string, test func(t *testing.T, source string)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.lua"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts in %s: %v", folder, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".lua"), func(t *testing.T) {
			test(t, withChecks(t, readScript(t, path)))
		})
	}
}

func passesHere(t *testing.T, source string) {
	t.Helper()
	if got := resultOf(run(t, luavm.Options{}, source)); got.Failed {
		t.Error(got.Output)
	}
}

func TestStandardBehaviour(t *testing.T) { eachScript(t, "standard", passesHere) }

func TestOwnBehaviour(t *testing.T) { eachScript(t, "own", passesHere) }

// The scripts that claim to describe Lua 5.5 must pass on it too.
func TestStandardScriptsPassOnTheReference(t *testing.T) {
	eachScript(t, "standard", func(t *testing.T, source string) {
		t.Helper()
		if got := luaref.Run(t, []string{source})[0]; got.Failed {
			t.Error(got.Output)
		}
	})
}

func TestTheSeedDecidesUnseededNumbers(t *testing.T) {
	draw := func(seed uint64, source string) string {
		got := resultOf(run(t, luavm.Options{Seed: seed}, source+" return math.random(1 << 50) .. ''"))
		if got.Failed {
			t.Fatal(got.Output)
		}
		return got.Output
	}
	if first := draw(1, ""); first != draw(1, "") || first == draw(2, "") {
		t.Error("the first number does not follow the state's seed")
	}
	if draw(1, "math.randomseed(7)") != draw(2, "math.randomseed(7)") {
		t.Error("the state's seed still shows after math.randomseed")
	}
}
