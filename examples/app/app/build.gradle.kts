plugins { id("com.android.application") version "8.13.0" }

android {
    namespace = "com.example.frosted"
    compileSdk = 35
    defaultConfig {
        minSdk = 21
        targetSdk = 35
    }
    buildFeatures { renderScript = false } // rsbuild compiles src/main/rs
}

dependencies { implementation(project(":kernels")) }
