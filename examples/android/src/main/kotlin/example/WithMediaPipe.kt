package example

import android.content.Context
import com.google.mediapipe.tasks.text.textclassifier.TextClassifier

/** The same file in MediaPipe's own SDK, with nothing of textlite's. */
fun classifyWithMediaPipe(
    context: Context,
    text: String,
): String =
    TextClassifier.createFromFile(context, "sst2.tflite").use { classifier ->
        val heads = classifier.classify(text).classificationResult().classifications()
        val best = heads[0].categories().maxBy { it.score() }
        "${best.categoryName()} ${best.score()}"
    }
