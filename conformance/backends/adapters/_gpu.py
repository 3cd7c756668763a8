"""Names a GPU's driver, which the runtimes do not, by asking Vulkan."""

from __future__ import annotations

import ctypes
import sys
from ctypes import byref, c_char, c_int, c_uint32, c_void_p

HINT = "On Linux without a GPU, scripts/software-gpu.sh in refops's sources sets up a driver"
# Values of VkStructureType.
_APPLICATION_INFO, _INSTANCE_CREATE_INFO = 0, 1
_PROPERTIES_2, _DRIVER_PROPERTIES = 1000059001, 1000196000
_VULKAN_1_1 = 0x401000
_MOST_DEVICES = 16
_Text = c_char * 256
_HEADER = (("type", c_int), ("next", c_void_p))  # Each of Vulkan's structures starts with this.


class _Application(ctypes.Structure):
    _fields_ = (*_HEADER, ("names", c_void_p * 3), ("engine", c_uint32), ("api_version", c_uint32))


class _InstanceRequest(ctypes.Structure):
    _fields_ = (*_HEADER, ("flags", c_uint32), ("application", c_void_p), ("layers", c_void_p * 4))


class _Properties(ctypes.Structure):
    _fields_ = (*_HEADER, ("ids", c_uint32 * 5), ("name", _Text), ("limits", c_char * 1024))


class _DriverProperties(ctypes.Structure):
    _fields_ = (*_HEADER, ("id", c_int), ("name", _Text), ("version", _Text), ("tests", c_uint32))


def vulkan_drivers() -> dict[str, str]:
    """Return the drivers by their devices' names. Only on Linux does WebGPU run on Vulkan."""
    if sys.platform != "linux":
        return {}
    vulkan, instance = ctypes.CDLL("libvulkan.so.1"), c_void_p()
    application = _Application(_APPLICATION_INFO, api_version=_VULKAN_1_1)
    request = _InstanceRequest(_INSTANCE_CREATE_INFO, application=ctypes.addressof(application))
    if vulkan.vkCreateInstance(byref(request), None, byref(instance)):
        return {}
    count, devices = c_uint32(_MOST_DEVICES), (c_void_p * _MOST_DEVICES)()
    vulkan.vkEnumeratePhysicalDevices(instance, byref(count), devices)
    drivers = {}
    for device in devices[: count.value]:
        driver = _DriverProperties(_DRIVER_PROPERTIES)
        properties = _Properties(_PROPERTIES_2, ctypes.addressof(driver))
        vulkan.vkGetPhysicalDeviceProperties2(c_void_p(device), byref(properties))
        drivers[properties.name.decode()] = f"{driver.name.decode()} {driver.version.decode()}"
    vulkan.vkDestroyInstance(instance, None)
    return drivers
