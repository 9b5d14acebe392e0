from tests.support.needs import needs


def go_package(name, value):
    test = f'package {name}\nimport "testing"\n'
    test += 'func TestNew(t *testing.T) { if Value != 1 { t.Fatal("no") } }\n'
    return {f"{name}/{name}.go": f"package {name}\nvar Value = {value}\n", f"{name}/{name}_test.go": test}


@needs("go")
def test_a_known_go_failure_excuses_neither_its_namesake_nor_a_crash(bench, world):
    bench.use({"go.mod": "module shop\ngo 1.19\n"} | go_package("a", 2) | go_package("b", 1))
    world.configure({"test": "go test -vet=off ./...", "known_failures": ["TestNew"]}, unproven_timeout_s=0)
    verified = bench.verify({"b/b.go": "package b\n\nvar Value = 1\n"})
    assert (verified.result, verified.excused) == ("passed", ("shop/a::TestNew",))
    assert "a_test.go:3: no" in bench.log(verified) and '"Action"' not in bench.log(verified)
    assert bench.verify({"b/b.go": "package b\nvar Value = 3\n"}).failures == ("shop/b::TestNew",)
    assert (
        bench.verify({"b/b.go": 'package b\nvar Value = 1\nfunc init() { panic("no") }\n'}).result == "failed"
    )


GO_AROUND = """package a

import ("os"; "testing"; "time")

func TestMain(m *testing.M) {
	code := m.Run()
	os.WriteFile("../a.ran", nil, 0o600)
	for _, err := os.Stat("../b.ran"); err != nil; _, err = os.Stat("../b.ran") { time.Sleep(1e7) }
	time.Sleep(3e8)
	os.Exit(code)
}
"""
GO_WITHIN = """package b

import ("os"; "testing"; "time")

func TestMain(m *testing.M) {
	for _, err := os.Stat("../a.ran"); err != nil; _, err = os.Stat("../a.ran") { time.Sleep(1e7) }
	code := m.Run()
	os.WriteFile("../b.ran", nil, 0o600)
	os.Exit(code)
}
"""


@needs("go")
def test_go_packages_that_run_at_the_same_time_keep_their_own_tests(bench):
    overlap = {"a/main_test.go": GO_AROUND, "b/main_test.go": GO_WITHIN}
    bench.use({"go.mod": "module shop\ngo 1.19\n"} | go_package("a", 2) | go_package("b", 1) | overlap)
    results = bench.run("go test -vet=off -p 2 ./...").results
    assert (results.failed, results.passed) == (("shop/a::TestNew",), ("shop/b::TestNew",))
    assert not results.dispute
