package simulation

import (
	"time"
)

// workload is a prompt and what its operator does. play returns once the operator is done.
type workload struct {
	name   string
	blocks []string
	play   func(*operator)
	// fixed says that every sound run of it has the same result, files and events of each task.
	fixed bool
}

const (
	// The large var makes dead bytes, and so bases.
	chain = `for i = 1, 4 do
  var.padding = string.rep(tostring(i), 300)
  store.append('log', models.infer(args .. i) .. ';')
end
store.append('log', tools.call('echo/say', { word = args }))
return store.read('log')`
	fanout = `local out = {}
for i, arm in ipairs(tasks.fanout('### A', { 'a', 'b', 'c' })) do out[i] = arm.text end
store.append('log', table.concat(out))
return store.read('log')`
	arm = `store.append(item, models.infer(item .. 1))
store.append(item, models.infer(item .. 2))
return store.read(item)`
	timeout = 2000 * time.Second
)

var workloads = []workload{
	{"chain", []string{chain}, (*operator).start, true},
	{"fanout", []string{fanout, arm}, (*operator).start, true},
	{"abandoned start", []string{`store.append('log', models.infer('once')) return store.read('log')`}, (*operator).startOnce, true},
	{"questions", []string{fanout, `log('about ' .. models.infer(item)) return input.ask()`}, (*operator).answerAll, true},
	{"deadline", []string{`local task = tasks.spawn('### A')
local _, _, text = tasks.join_any({ task }, { timeout = 2000 })
if not text then tasks.cancel(task) end
store.append('log', models.infer(text or 'nobody'))
return store.read('log')`, `log('well?') return input.ask()`}, (*operator).answerNearDeadline, false},
	{"cancel", []string{fanout, arm}, (*operator).cancel, false},
	{"late cancel", []string{`local task = tasks.spawn('### A')
tasks.join_any({ task }, { timeout = 2000 })
tasks.cancel(task)
return 'ended'`, `return input.ask()`}, (*operator).cancelNearEnd, false},
	{"stop", []string{`for i = 1, 5 do store.append('log', pcall(models.infer, 'q' .. i) and '+' or '-') end return store.read('log')`}, (*operator).stop, false},
	{"reuse", []string{chain}, (*operator).reuseID, false},
}

// large is rare, since it costs several of the others.
var large = workload{"large", []string{`local text = models.infer('bulk')
store.append('log', models.infer('then') .. #text)
store.append('log', models.infer('last') .. text:sub(-9))
return store.read('log')`}, (*operator).start, true}
