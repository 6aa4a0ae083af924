// Tests the app's effects on this machine's JVM, with the real kernels and stand-ins for Android's classes.
plugins { java }

val program = providers.gradleProperty("rsbuild").getOrElse("rsbuild")
val scripts = file("../app/src/main/rs")
val out = layout.buildDirectory.dir("rsbuild").get()

val buildForHost = tasks.register<Exec>("buildForHost") {
    inputs.dir(scripts).withPathSensitivity(PathSensitivity.RELATIVE)
    inputs.property("version", providers.exec { commandLine(program, "--version") }.standardOutput.asText)
    outputs.dirs(out.dir("java"), out.dir("desktop"), out.dir("host"))
    commandLine(program, "build", "target=host", "flavor=java", "src=$scripts", "out=$out")
}

sourceSets.main {
    java.srcDir("../app/src/main/java").exclude("**/*Activity.java")
    java.srcDir(files(out.dir("java"), out.dir("desktop")).builtBy(buildForHost))
}

dependencies { testImplementation("junit:junit:4.13.2") }

tasks.test {
    inputs.dir(out.dir("host")) // an edit to a kernel's body changes no class
    systemProperty("java.library.path", out.dir("host").asFile.path)
    jvmArgs("--enable-native-access=ALL-UNNAMED")
}

// Only Linux can run the target `host`.
tasks.configureEach { onlyIf { System.getProperty("os.name") == "Linux" } }
