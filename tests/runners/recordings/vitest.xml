<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="9" failures="2" errors="0" time="0.26034189">
    <testsuite name="test/absent.test.ts" timestamp="2026-12-25T14:45:47.030Z" hostname="host" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="test/absent.test.ts" name="test/absent.test.ts" time="0">
            <failure message="Cannot find module &apos;../nothing.js&apos; imported from &apos;/repo/test/absent.test.ts&apos;" type="Error">
Error: Cannot find module &apos;../nothing.js&apos; imported from &apos;/repo/test/absent.test.ts&apos;
 ❯ test/absent.test.ts:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url ../nothing.js (resolved id: ../nothing.js) in /repo/test/absent.test.ts. Does the file exist?
 ❯ loadAndTransform ../../../node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="test/cart.test.ts" timestamp="2026-12-25T14:45:47.446Z" hostname="host" tests="8" failures="1" errors="0" skipped="1" time="0.26034189">
        <testcase classname="test/cart.test.ts" name="cart &gt; is wrong" time="0.211088056">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ test/cart.test.ts:5:45
            </failure>
        </testcase>
        <testcase classname="test/cart.test.ts" name="cart &gt; holds 1" time="0.000659402">
        </testcase>
        <testcase classname="test/cart.test.ts" name="cart &gt; holds 2" time="0.000173174">
        </testcase>
        <testcase classname="test/cart.test.ts" name="cart &gt; is not yet" time="0.001100542">
        </testcase>
        <testcase classname="test/cart.test.ts" name="cart &gt; is skipped" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/cart.test.ts" name="cart &gt; shares a &gt; b" time="0.000148834">
        </testcase>
        <testcase classname="test/cart.test.ts" name="is twice" time="0.00009676">
        </testcase>
        <testcase classname="test/cart.test.ts" name="is twice" time="0.000117391">
        </testcase>
    </testsuite>
</testsuites>
