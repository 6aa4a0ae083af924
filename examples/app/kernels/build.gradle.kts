// Turns the app's scripts into an AAR, which other modules get with implementation(project(":kernels")).
plugins { base }

val program = providers.gradleProperty("rsbuild").getOrElse("rsbuild")
val scripts = file("../app/src/main/rs")
val out = layout.buildDirectory.dir("rsbuild").get()

val buildAar = tasks.register<Exec>("buildAar") {
    inputs.dir(scripts).withPathSensitivity(PathSensitivity.RELATIVE)
    inputs.property("version", providers.exec { commandLine(program, "--version") }.standardOutput.asText)
    outputs.file(out.file("rsbuild.aar"))
    environment("JAVA_HOME", System.getProperty("java.home"))
    commandLine(program, "build", "aar", "flavor=java", "src=$scripts", "out=$out")
}

configurations.maybeCreate("default")
artifacts.add("default", out.file("rsbuild.aar")) { builtBy(buildAar) }
