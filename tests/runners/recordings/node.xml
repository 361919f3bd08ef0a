<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="test/absent.test.js" time="2.111555" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<testsuite name="cart" time="0.099186" disabled="0" errors="0" tests="5" failures="2" skipped="2" hostname="host">
		<testcase name="is wrong" time="0.057630" classname="test" failure="Expected values to be strictly equal:1 !== 2">
			<failure type="testCodeFailure" message="Expected values to be strictly equal:1 !== 2">
Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

1 !== 2

    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  1 !== 2
  
      at TestContext.&lt;anonymous> (file:///repo/test/cart.test.js:6:31)
      at Test.runInAsyncScope (node:async_hooks:214:14)
      at Test.run (node:internal/test_runner/test:1047:25)
      at Test.start (node:internal/test_runner/test:944:17)
      at node:internal/test_runner/test:1440:71
      at node:internal/per_context/primordials:466:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:435:3)
      at node:internal/per_context/primordials:466:9
      at Array.map (&lt;anonymous>) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: 'strictEqual',
    diff: 'simple'
  }
}
			</failure>
		</testcase>
		<testcase name="holds 1" time="0.000353" classname="test"/>
		<testcase name="holds 2" time="0.000157" classname="test"/>
		<testcase name="is not yet" time="0.000508" classname="test" failure="Failed">
			<skipped type="todo" message="true"/>
			<failure type="testCodeFailure" message="Failed">
[Error [ERR_TEST_FAILURE]: Failed] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Failed
      at TestContext.&lt;anonymous> (file:///repo/test/cart.test.js:8:49)
      at Test.runInAsyncScope (node:async_hooks:214:14)
      at Test.run (node:internal/test_runner/test:1047:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:744:18)
      at Test.postRun (node:internal/test_runner/test:1173:19)
      at Test.run (node:internal/test_runner/test:1101:12)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:744:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: undefined,
    expected: undefined,
    operator: 'fail',
    diff: 'simple'
  }
}
			</failure>
		</testcase>
		<testcase name="is skipped" time="0.000151" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="has parts" time="0.000840" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="host">
		<testcase name="first" time="0.000226" classname="test"/>
	</testsuite>
	<testcase name="is twice" time="0.000479" classname="test"/>
	<testcase name="test/empty.test.js" time="2.553935" classname="test"/>
	<testcase name="is twice" time="0.069778" classname="test"/>
	<!-- tests 11 -->
	<!-- suites 1 -->
	<!-- pass 7 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 11266.977778 -->
</testsuites>
