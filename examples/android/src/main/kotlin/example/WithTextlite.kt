package example

import android.content.Context
import org.textlite.Model

/** The model runs in place, inside the app's package. A real app loads it once, and keeps it. */
fun classifyWithTextlite(
    context: Context,
    text: String,
): String {
    val model =
        context.assets.openFd("sst2.tflite").use {
            Model.load(it.parcelFileDescriptor.fd, it.startOffset, it.length)
        }
    val best = model.use { it.classify(text)[0] }
    return "${best.label()} ${best.score()}"
}
