package verify

import (
	_ "embed" // for the script
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	mavenRepository = depsDir + "/maven"
	maven           = "mvn --batch-mode --no-transfer-progress"
)

// prepareMaven gives Maven the certificates, proxy, mirror and credentials that it will not take from the environment.
//
//go:embed java_prepare.sh
var prepareMaven string

// Maven fetches plug-ins and test providers only as it comes to need them, and
// dependency:go-offline misses some. So the build is run on one empty test in
// place of the project's code. It may fail for want of that code, but not of a download.
const installMaven = `find . \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' -o -name '*.scala' \) -exec rm -f {} +
find . -name pom.xml ! -path '*/src/*' | while read -r pom; do
	mkdir -p "${pom%/*}/src/test/java"
	echo 'public class EmptyTest {}' >"${pom%/*}/src/test/java/EmptyTest.java"
done
` + maven + ` --fail-never test -Dtest=EmptyTest -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore \
	-Dexec.skip -Dmaven.antrun.skip -Drat.skip -Dlicense.skip -Dcheckstyle.skip -Dspotless.check.skip >/tmp/maven.log 2>&1 || broken=yes
cat /tmp/maven.log
if [ -n "${broken:-}" ] || grep -qE '^\[ERROR\].*(ould not (be )?(resolve|transfer|find artifact)|Failed to (collect|read artifact))' /tmp/maven.log; then exit 1; fi
mkdir -p ` + mavenRepository + `
find ` + mavenRepository + ` \( -name _remote.repositories -o -name '*.lastUpdated' \) -exec rm -f {} +`

func java() ecosystem {
	return ecosystem{
		name:    "java",
		markers: []string{"pom.xml"},
		tool:    "mvn",
		plan:    planJava,
		inputs:  []string{"pom.xml", "extensions.xml", "maven.config"},
		// Java takes its home from the user's entry, not from HOME. Its quick compiler's larger frames need the deeper
		// stack.
		env:        "export MAVEN_CONFIG= MAVEN_OPTS='-Duser.home=" + homeDir + " -Dmaven.repo.local=" + mavenRepository + " -XX:TieredStopAtLevel=1 -Xss8m'",
		offlineEnv: "export MAVEN_ARGS=--offline",
	}
}

var javaVersion = regexp.MustCompile(
	`<(?:maven\.compiler\.(?:release|source|target)|java\.version|release|source)>\s*(?:1\.)?(\d+)\s*<`,
)

// The modules after one that failed are skipped, and one that does not compile writes no report.
var mavenLeftOut = regexp.MustCompile(`(?m)\. SKIPPED$|COMPILATION ERROR|forked VM terminated`)

func planJava(t *tree, dir string) *project {
	if slices.ContainsFunc(ancestors(dir), func(above string) bool {
		below := relative(dir, above)
		isModule := regexp.MustCompile(
			`<module>\s*(\./)?` + regexp.QuoteMeta(strings.ToValidUTF8(below, "")) + `(/|/pom\.xml)?\s*</module>`,
		)
		return t.has(above, "pom.xml") && (within(below, "src") || isModule.MatchString(t.read(above, "pom.xml")))
	}) {
		return nil
	}
	// Release 17 builds for 7 and later, and is what most plug-ins now ask for.
	declared, release := 0, 17
	for _, match := range javaVersion.FindAllStringSubmatch(t.read(dir, "pom.xml"), -1) {
		n, _ := strconv.Atoi(match[1])
		declared = max(declared, n)
	}
	switch {
	case declared > 21:
		release = max(declared, 25)
	case declared > 17:
		release = 21
	case declared > 0 && declared < 7:
		release = 8
	}
	return &project{
		image: fmt.Sprintf("maven:3-eclipse-temurin-%d", release), needs: pathsNamedIn(t, dir, "pom.xml"),
		prepare: prepareMaven, install: installMaven, test: mavenTest, reports: "*/surefire-reports/TEST-*.xml",
		single: single{"Maven Surefire", mavenSingle}, wantReports: 1,
		offlineMiss: "in offline mode and the artifact", stopsEarly: mavenLeftOut.MatchString,
	}
}

// Surefire writes no report where there are no tests, so an empty one tells that from a runner that is not understood.
const noteNoJavaTests = `if ! find . -path '*/target/test-classes/*.class' | grep -q .; then echo '<testsuites/>' >` + reportsDir + `/none.xml; fi`

// mavenSingle skips the checks of style and licence, which a new file or a probe would fail.
func mavenSingle(file, name string) (typed, script string) {
	test := strings.TrimSuffix(path.Base(file), ".java") + "#" + name
	choice := " test -Dsurefire.failIfNoSpecifiedTests=false " + word("-Dtest="+test)
	return "mvn" + choice, maven + " --quiet --offline -DfailIfNoTests=false -Drat.skip -Dlicense.skip -Dcheckstyle.skip -Dspotless.check.skip" + choice
}

func mavenTest(only []testCase) string {
	command := maven + " --offline --fail-at-end test"
	classes := make([]testCase, len(only))
	for i, c := range only {
		// A display name cannot be selected, and an inner class runs with its outer one.
		outer, _, _ := strings.Cut(c.class[strings.LastIndex(c.class, ".")+1:], "$")
		if identifier.FindString(outer) == outer {
			classes[i].selector = outer
		}
	}
	if names := selectors(classes); names != nil {
		command += " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false " + quote(
			"-Dtest="+strings.Join(names, "*,")+"*",
		)
	}
	return lines(command, noteNoJavaTests)
}
