// Every node process of a run loads this first. In one that is a test runner, it asks for a report.
// It finds the reports' folder from its own place, since turbo hides most variables from its tasks.
'use strict'
const { EventEmitter } = require('events')
const fs = require('fs')
const path = require('path')

const reports = path.join(__dirname, '..', 'reports')
const stem = path.join(reports, `${process.hrtime.bigint()}-${process.pid}`)
const script = process.argv[1] || ''
const program = path.basename(script).replace(/\.[cm]?js$/, '')
const words = process.argv.slice(2)

function has(option) {
  return words.some((word) => word.startsWith(option))
}

function addOptions(...options) {
  const dashes = process.argv.indexOf('--', 2)
  process.argv.splice(dashes < 0 ? process.argv.length : dashes, 0, ...options)
}

// A runner that a test starts is no part of the suite.
function leaveChildrenAlone() {
  const others = (process.env.NODE_OPTIONS || '').replace(/--require "[^"]*node_hook\.cjs" ?/, '')
  if (others) process.env.NODE_OPTIONS = others
  else delete process.env.NODE_OPTIONS
}

function append(file, text) {
  try {
    fs.appendFileSync(file, text)
  } catch (_) {
    // A test may have replaced `fs`. The totals in the log then show that names are missing.
  }
}

function record(file, titles, state) {
  append(`${stem}.cases`, JSON.stringify({ file: file || '', titles, state }) + '\n')
}

// Listening leaves the project's own reporters as they are.
function listen(hear) {
  const emit = EventEmitter.prototype.emit
  EventEmitter.prototype.emit = function (event, data) {
    hear(this, event, data)
    return emit.apply(this, arguments)
  }
}

function askJest() {
  leaveChildrenAlone()
  if (!has('--outputFile')) addOptions('--json', `--outputFile=${stem}.jest.json`)
}

function askVitest() {
  leaveChildrenAlone()
  if (has('--outputFile') || words.some((word) => /^(bench|list|init|(--reporter=)?junit)$/.test(word))) return
  const report = `${stem}.vitest.xml`
  if (!has('--reporter')) addOptions('--reporter=default')
  addOptions('--reporter=junit', `--outputFile.junit=${report}`)
  const folder = Buffer.from(process.cwd()).toString('hex')
  process.on('exit', () => append(report, `<!-- in ${folder} -->`))
}

function hearMocha() {
  const states = new Map([['pass', 'passed'], ['fail', 'failed'], ['pending', 'skipped']])
  let runner
  listen((source, event, test) => {
    // Not earlier: mocha starts itself again when it is given an option of node's.
    if (!runner && event === 'start' && source.suite) {
      runner = source
      leaveChildrenAlone()
    }
    if (source === runner && states.has(event) && test && test.titlePath) {
      record(test.file || (test.parent && test.parent.file), test.titlePath(), states.get(event))
    }
  })
}

function hearNode() {
  leaveChildrenAlone()
  const titles = []
  listen((_, event, test) => {
    if (event === 'test:start') titles.splice(test.nesting, titles.length, test.name)
    if (event !== 'test:pass' && event !== 'test:fail') return
    let state = event === 'test:pass' ? 'passed' : 'failed'
    if (test.skip || test.todo) state = 'skipped'
    record(test.file, [...titles.slice(0, test.nesting), test.name], state)
  })
}

if ([...words, ...process.execArgv].some((word) => word.includes(reports))) {
  leaveChildrenAlone() // The command asks for a report itself.
} else if (process.execArgv.includes('--test')) {
  hearNode()
} else if (program === 'jest' || script.endsWith('/react-scripts/scripts/test.js')) {
  askJest()
} else if (program === 'vitest') {
  askVitest()
} else if (/^_?mocha$/.test(program) || /\/mocha\/lib\/cli(\/cli\.c?js)?$/.test(script)) {
  hearMocha()
} else if (program === 'turbo' && has('test') && !has('--continue')) {
  addOptions('--continue') // Otherwise one package's old failure ends the tests of the others.
} else if (program === 'pnpm' && has('test') && (words.includes('-r') || has('--recursive'))) {
  // The same. Never for a single package, whose failure pnpm would then end with 0.
  if (!has('--bail') && !has('--no-bail')) process.argv.splice(2, 0, '--no-bail')
}
