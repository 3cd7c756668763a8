import onnxruntime

FORMAT = "onnx"  # or "tflite"
VERSION = onnxruntime.__version__


def run(model, inputs, threads=1):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = int(threads)
    try:
        session = onnxruntime.InferenceSession(model, settings)
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error):
            raise NotImplementedError(str(error)) from error
        raise
    names = [value.name for value in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))
